package v1alpha1

// CredentialFile is one of the files that a client can be given.
// +kubebuilder:validation:Enum=endpoints;ca.crt;tls.crt;tls.key;username;password;issuer.crt;issuer.key
type CredentialFile string

// The files. The last two are the CA itself, for a platform that issues its own clients' certificates.
const (
	FileEndpoints  CredentialFile = "endpoints"
	FileCACert     CredentialFile = "ca.crt"
	FileTLSCert    CredentialFile = "tls.crt"
	FileTLSKey     CredentialFile = "tls.key"
	FileUsername   CredentialFile = "username"
	FilePassword   CredentialFile = "password"
	FileIssuerCert CredentialFile = "issuer.crt"
	FileIssuerKey  CredentialFile = "issuer.key"
)

// ClientSecret is a user's credentials under the name and the keys that some program expects.
type ClientSecret struct {
	// Name is the Secret's. One of that name which Quorate has not made for this cluster is never changed.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
	// Namespace is the cluster's own by default. Another must list the cluster, as NAMESPACE/NAME, in its
	// annotation quorate.dev/accept-secrets-from. Kubernetes only.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
	// User is one of auth.users, or root (the default).
	// +optional
	// +kubebuilder:validation:MaxLength=63
	User string `json:"user,omitempty"`
	// Keys says which file each key holds: endpoints, ca.crt, tls.crt, tls.key, username or password; or issuer.crt
	// and issuer.key, with which any user's certificate can be made. By default it has the user's files under their own names.
	// +optional
	// +kubebuilder:validation:MaxProperties=16
	Keys map[string]CredentialFile `json:"keys,omitempty"`
	// Labels are set on the Secret. Kubernetes only.
	// +optional
	// +kubebuilder:validation:MaxProperties=16
	Labels map[string]string `json:"labels,omitempty"`
	// Copied is for a program that copies the files to where no renewal reaches them. The certificate then lasts as
	// long as its CA, and not a year. On hosts it always does.
	// +optional
	Copied bool `json:"copied,omitempty"`
}
