package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// CertificateKind is cert-manager's.
var CertificateKind = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Certificate"}

// BarredIssuer says why spec.tls.issuer may not be asked, if so. With a CA from an issuer that all namespaces share, a
// tenant could speak for any name that is trusted under it. Other makers' kinds have "Cluster" in their names too.
func (c Cluster) BarredIssuer() string {
	issuer, allowed := c.Document.Spec.TLS.Issuer, c.Settings.ClusterIssuers
	if issuer == nil || !strings.Contains(issuer.Kind, "Cluster") || slices.Contains(allowed, issuer.Name) || slices.Contains(allowed, "*") {
		return ""
	}
	return fmt.Sprintf("spec.tls.issuer names the %s %s, from which the operator asks for no new CA; use an Issuer of this namespace, or have the name added to the chart's clusterIssuers", issuer.Kind, issuer.Name)
}

// CACertificate asks spec.tls.issuer for the clients' CA, in a Secret of the same name. A renewal keeps
// the key, so it restarts no client.
func (c Cluster) CACertificate() *unstructured.Unstructured {
	issuer, name := c.Document.Spec.TLS.Issuer, c.Prefix+"-issued-ca"
	certificate := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"isCA": true, "secretName": name, "commonName": name, "duration": "43800h0m0s",
		"usages":     []any{"cert sign", "digital signature"},
		"privateKey": map[string]any{"algorithm": "ECDSA", "size": int64(256), "encoding": "PKCS8", "rotationPolicy": "Never"},
		"issuerRef": map[string]any{
			"name": issuer.Name, "kind": cmp.Or(issuer.Kind, "Issuer"), "group": cmp.Or(issuer.Group, CertificateKind.Group),
		},
	}}}
	certificate.SetGroupVersionKind(CertificateKind)
	certificate.SetNamespace(c.Namespace)
	certificate.SetName(name)
	certificate.SetOwnerReferences([]metav1.OwnerReference{Owner(c.Document)})
	c.Mark(certificate, "")
	return certificate
}
