package v1alpha1

// AdoptMode is how far an adoption may go.
type AdoptMode string

// The modes.
const (
	AdoptDryRun   AdoptMode = "DryRun"
	AdoptJoin     AdoptMode = "Join"
	AdoptTakeOver AdoptMode = "TakeOver"
	AdoptAbandon  AdoptMode = "Abandon"
)

// Adopt names a running etcd cluster to take over.
type Adopt struct {
	// Endpoints has the client URL of every old member.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=9
	// +kubebuilder:validation:items:MaxLength=300
	// +kubebuilder:validation:items:Pattern=`^https?://[^/@?# ]+:[0-9]{1,5}/?$`
	Endpoints []string `json:"endpoints"`
	// Credentials names a Secret or, on hosts, a directory, with what the old cluster asks for: ca.crt,
	// tls.crt and tls.key; username and password; and peer-ca.crt and peer-ca.key if its peers use TLS.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Credentials string `json:"credentials,omitempty"`
	// Mode is DryRun (list what stands in the way), Join (add members and keep the old ones), TakeOver
	// (also remove the old ones; the default) or Abandon (remove the added members again).
	// +optional
	// +kubebuilder:validation:Enum=DryRun;Join;TakeOver;Abandon
	Mode AdoptMode `json:"mode,omitempty"`
}
