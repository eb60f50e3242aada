package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The conditions of upkeep.
const (
	ConditionSpaceAvailable      = "SpaceAvailable"
	ConditionCertificatesCurrent = "CertificatesCurrent"
)

// UpkeepSettings is the part of a spec that is about routine work, users and adoption.
type UpkeepSettings struct {
	// Compaction says how long old revisions are kept.
	// +optional
	Compaction Compaction `json:"compaction,omitzero"`
	// Defragmentation says when databases are shrunk.
	// +optional
	Defragmentation Defragmentation `json:"defragmentation,omitzero"`
	// Auth declares etcd's users.
	// +optional
	Auth Auth `json:"auth,omitzero"`
	// Adopt makes a new cluster take over one that runs already, by joining it and retiring its members.
	// +optional
	Adopt *Adopt `json:"adopt,omitempty"`
}

// Compaction says how long old revisions are kept. A change restarts the members.
type Compaction struct {
	// Enabled is true by default. Turn it off for a kube-apiserver, which compacts by itself.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
	// Keep is 1h by default, and at least 1s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('1s')",message="use 1s or more; to keep everything, set compaction.enabled to false"
	Keep *metav1.Duration `json:"keep,omitempty"`
}

// Defragmentation says when databases are shrunk. One that etcd refuses to write to is repaired regardless.
type Defragmentation struct {
	// Enabled is true by default.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
	// MinFree is the least that is worth freeing, 100Mi by default. It must also be a third of the database.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1048576 && self <= 1125899906842624 : self.matches('^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$') && isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Pi'))",message="use a size from 1Mi to 1Pi, such as 4Gi; a lower-case m means thousandths of a byte"
	MinFree *resource.Quantity `json:"minFree,omitempty"`
	// Window is when one may begin, in UTC, such as 02:00-04:00 or "Sat,Sun 23:00-01:00". By default it is any time.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^(((Mon|Tue|Wed|Thu|Fri|Sat|Sun)(,(Mon|Tue|Wed|Thu|Fri|Sat|Sun))* )?([01]?[0-9]|2[0-3]):[0-5][0-9]-([01]?[0-9]|2[0-3]):[0-5][0-9])?$')",message="write it in UTC as 02:00-04:00, or with days as Sat,Sun 02:00-04:00"
	Window string `json:"window,omitempty"`
}

// Auth declares etcd's users.
type Auth struct {
	// Enabled is true by default where there are users. Set it to false to hand out credentials first.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
	// Users each get their credentials in the Secret NAME-USER-user or, on hosts, in users/USER of the
	// cluster's directory. A user that is taken off the list is deleted.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	Users []User `json:"users,omitempty"`
}

// Credential is how a user logs in.
type Credential string

// The kinds of credential.
const (
	CredentialCertificate Credential = "Certificate"
	CredentialPassword    Credential = "Password"
)

// User is a user of etcd.
type User struct {
	// Name is the user's name in etcd.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self != 'root'",message="root is always there, with the cluster's own client credentials; use another name"
	Name string `json:"name"`
	// Credential is Certificate (the default with client TLS) or Password. Clients of etcd's HTTP gateway
	// need Password, which comes with a certificate that names nobody.
	// +optional
	// +kubebuilder:validation:Enum=Certificate;Password
	Credential Credential `json:"credential,omitempty"`
	// PasswordVersion gives the user a new password whenever it changes.
	// +optional
	PasswordVersion int32 `json:"passwordVersion,omitempty"`
	// Permissions are all that the user may do.
	// +optional
	// +listType=map
	// +listMapKey=prefix
	// +kubebuilder:validation:MaxItems=32
	Permissions []Permission `json:"permissions,omitempty"`
}

// Access is what a user may do with keys.
type Access string

// The kinds of access.
const (
	AccessRead      Access = "Read"
	AccessWrite     Access = "Write"
	AccessReadWrite Access = "ReadWrite"
)

// Permission is access to some keys.
type Permission struct {
	// Prefix starts every key that is covered. An empty one covers all.
	// +kubebuilder:validation:MaxLength=256
	Prefix string `json:"prefix"`
	// Access is Read, Write or ReadWrite (the default).
	// +optional
	// +kubebuilder:validation:Enum=Read;Write;ReadWrite
	Access Access `json:"access,omitempty"`
}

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

// Issuer names an issuer of cert-manager.
type Issuer struct {
	// Name is the issuer's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Kind is Issuer by default.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`
	// Group is cert-manager.io by default.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Group string `json:"group,omitempty"`
}
