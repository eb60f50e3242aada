package manifest

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	// AnnotationIssued repeats a Secret's entry pki.Issued, for caches that hold no data.
	AnnotationIssued = "quorate.dev/issued"
	// EndpointsKey is the connection Secret's URL of the client Service.
	EndpointsKey = "endpoints"
)

// ShapeCertificates gives a member's Secret certificates for every name that the member is reached by.
func (c Cluster) ShapeCertificates(secret *corev1.Secret, name member.Name, authority pki.Authority, clients *corev1.Service, now time.Time) error {
	own := c.dnsNames(string(name))
	hosts := slices.Concat(own, c.dnsNames(c.Client()), clients.Spec.ClusterIPs, ExternalHosts(clients), c.Document.Spec.TLS.ExtraNames)
	return provide(secret, authority.Member(hosts, own).Bequeathing(c.Template().Backup), now)
}

// ShapeUser fills the Secret that applications mount to be one of the cluster's users.
func (c Cluster) ShapeUser(secret *corev1.Secret, user member.User, authority pki.Authority, now time.Time) error {
	template := c.Template()
	return provide(secret, authority.Client(user, template.ClientTLS, pki.Mounted).With(EndpointsKey, []byte(c.ClientAddress().ClientURL(template.TLSFor(user)))), now)
}

func provide(secret *corev1.Secret, request pki.Request, now time.Time) error {
	if !request.Stale([]byte(secret.Annotations[AnnotationIssued]), now) {
		return nil
	}
	files, err := request.Issue(now)
	if err != nil {
		return err
	}
	secret.Data = files
	Annotate(secret, AnnotationIssued, strings.TrimSpace(string(files[pki.Issued])))
	return nil
}

func (c Cluster) dnsNames(service string) []string {
	inNamespace := service + "." + c.Namespace
	return []string{service, inNamespace, inNamespace + ".svc", inNamespace + ".svc." + c.Settings.Domain}
}

// ExternalHosts are the names and addresses of a Service's load balancer.
func ExternalHosts(service *corev1.Service) []string {
	var hosts []string
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		hosts = append(hosts, ingress.Hostname, ingress.IP)
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return host == "" })
}
