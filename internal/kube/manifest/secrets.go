package manifest

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/pki"
)

const (
	// AnnotationIssued identifies the CAs and the names that a Secret's certificates were issued from.
	// They are issued again only when it changes.
	AnnotationIssued = "quorate.dev/issued"
	// EndpointsKey is the connection Secret's URL of the client Service.
	EndpointsKey = "endpoints"
)

// ShapeCertificates gives a member's Secret certificates for every name that the member is reached by.
func (c Cluster) ShapeCertificates(secret *corev1.Secret, name member.Name, authority pki.Authority, clients *corev1.Service, now time.Time) error {
	own := c.dnsNames(string(name))
	hosts := slices.Concat(own, c.dnsNames(c.Client()), clients.Spec.ClusterIPs, ExternalHosts(clients), c.Document.Spec.Service.ExtraNames)
	return issueOnce(secret, authority, hosts, func() (pki.Files, error) { return authority.ForMember(hosts, own, now) })
}

// ShapeConnection fills the Secret that applications mount.
func (c Cluster) ShapeConnection(secret *corev1.Secret, authority pki.Authority, now time.Time) error {
	clientTLS := c.Template().ClientTLS
	endpoint := c.ClientAddress().ClientURL(clientTLS)
	return issueOnce(secret, authority, []string{endpoint}, func() (files pki.Files, err error) {
		if files = (pki.Files{}); clientTLS {
			if files, err = authority.ForClient("root", now); err != nil {
				return nil, err
			}
		}
		files[EndpointsKey] = []byte(endpoint)
		return files, nil
	})
}

func issueOnce(secret *corev1.Secret, authority pki.Authority, names []string, issue func() (pki.Files, error)) error {
	stamp := digest(append([]string{string(authority[pki.ClientCACert]), string(authority[pki.PeerCACert])}, names...))
	if secret.Annotations[AnnotationIssued] == stamp {
		return nil
	}
	files, err := issue()
	if err != nil {
		return err
	}
	secret.Data = files
	Annotate(secret, AnnotationIssued, stamp)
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
