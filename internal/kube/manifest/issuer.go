package manifest

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// CertificateKind is cert-manager's.
var CertificateKind = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Certificate"}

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
