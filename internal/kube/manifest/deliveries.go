package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	// AnnotationDeliveredBy is the cluster, as NAMESPACE/NAME, on one of its spec.secrets. Those lack LabelCluster,
	// which a cluster of the same name in their namespace would take for its own mark.
	AnnotationDeliveredBy = "quorate.dev/delivered-by"
	// annotationDeliveredTo tells that Secret from the copies that a replicator makes of it.
	annotationDeliveredTo = "quorate.dev/delivered-to"
	// AnnotationAccepts is a namespace's consent: the clusters that may make Secrets in it, with commas between them.
	AnnotationAccepts = "quorate.dev/accept-secrets-from"
)

var ownSecretSuffix = regexp.MustCompile(`^(client|ca|issued-ca|.+-user|\d+-certs)$`)

// Sender is the cluster as those annotations name it.
func (n Names) Sender() string { return n.Namespace + "/" + n.Cluster }

// Delivered reports whether the Secret is one that this cluster has made for spec.secrets.
func (n Names) Delivered(secret *corev1.Secret) bool {
	return secret.Labels[LabelManagedBy] == Manager && secret.Annotations[AnnotationDeliveredBy] == n.Sender() &&
		secret.Annotations[annotationDeliveredTo] == secret.Namespace+"/"+secret.Name
}

// AcceptedBy reports whether a namespace has consented.
func (n Names) AcceptedBy(namespace *corev1.Namespace) bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(namespace.Annotations[AnnotationAccepts], ",", " ")), n.Sender())
}

// NamespaceOf is where one of spec.secrets goes.
func (n Names) NamespaceOf(listed v1alpha1.ClientSecret) string {
	return cmp.Or(listed.Namespace, n.Namespace)
}

// Reserves reports whether the cluster may need that name for a Secret of its own.
func (n Names) Reserves(listed v1alpha1.ClientSecret) bool {
	suffix, prefixed := strings.CutPrefix(listed.Name, n.Prefix+"-")
	return prefixed && n.NamespaceOf(listed) == n.Namespace && ownSecretSuffix.MatchString(suffix)
}

// ShapeDelivery fills one of spec.secrets.
func (c Cluster) ShapeDelivery(secret *corev1.Secret, listed v1alpha1.ClientSecret, authority pki.Authority, now time.Time) error {
	secret.Labels = merged(listed.Labels, map[string]string{LabelManagedBy: Manager})
	Annotate(secret, AnnotationDeliveredBy, c.Sender())
	Annotate(secret, annotationDeliveredTo, secret.Namespace+"/"+secret.Name)
	switch owned := slices.ContainsFunc(secret.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == c.Document.UID }); {
	case secret.Namespace != c.Namespace: // No owner reaches across namespaces, so the operator deletes it.
		Protect(secret)
	case !owned: // It is no controller, since some consumers claim that for themselves.
		owner := Owner(c.Document)
		owner.Controller = nil
		secret.OwnerReferences = append(secret.OwnerReferences, owner)
	}
	delivery := resolve.Secret(c.Document, listed, authority, c.ClientAddress().ClientURL)
	if !delivery.Stale([]byte(secret.Annotations[AnnotationIssued]), now) {
		return nil
	}
	files, issued, err := delivery.Files(now)
	if err == nil {
		secret.Data = files
		Annotate(secret, AnnotationIssued, strings.TrimSpace(string(issued)))
	}
	return err
}
