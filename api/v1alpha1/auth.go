package v1alpha1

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
	// Tokens is what a login with a password gets. JWT, the default, outlives restarts, and ends at any change of
	// users. Simple outlives a change of other users, and needs client TLS. A change restarts the members.
	// +optional
	Tokens Tokens `json:"tokens,omitempty"`
}

// Tokens is one of etcd's kinds of token.
// +kubebuilder:validation:Enum=JWT;Simple
type Tokens string

// The kinds of token.
const (
	TokensJWT    Tokens = "JWT"
	TokensSimple Tokens = "Simple"
)

func (s *EtcdClusterSpec) authEnabled() bool {
	if s.Auth.Enabled != nil {
		return *s.Auth.Enabled
	}
	return len(s.Auth.Users) > 0
}

// HasPassword reports whether one of the spec's users logs in with a password.
func (s *EtcdClusterSpec) HasPassword(user User) bool {
	return user.Credential == CredentialPassword || s.TLS.Client == ClientTLSDisabled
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
	// Permissions, with keys, are all that the user may do.
	// +optional
	// +listType=map
	// +listMapKey=prefix
	// +kubebuilder:validation:MaxItems=32
	Permissions []Permission `json:"permissions,omitempty"`
	// Keys are permissions for single keys, and for ranges.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Keys []KeyPermission `json:"keys,omitempty"`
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

// KeyPermission is access to one key, or to a range.
type KeyPermission struct {
	// Key is the key, or the first of the range.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Key string `json:"key"`
	// RangeEnd is the first key after the range.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	RangeEnd string `json:"rangeEnd,omitempty"`
	// Access is Read, Write or ReadWrite (the default).
	// +optional
	// +kubebuilder:validation:Enum=Read;Write;ReadWrite
	Access Access `json:"access,omitempty"`
}
