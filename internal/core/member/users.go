package member

// Root is etcd's administrator.
const Root = "root"

// UserName names a user of etcd.
type UserName string

// Access is what a user may do with keys.
type Access string

// The kinds of access.
const (
	Read      Access = "Read"
	Write     Access = "Write"
	ReadWrite Access = "ReadWrite"
)

// User is a user of etcd that Quorate keeps.
type User struct {
	Name UserName `json:"name"`
	// Password is set for a user that logs in with one, and not by its certificate.
	Password bool `json:"password,omitempty"`
	// Serial changes the password.
	Serial      int32        `json:"serial,omitempty"`
	Permissions []Permission `json:"permissions,omitempty"`
	Ranges      []KeyRange   `json:"ranges,omitempty" needs:"KeyRanges"`
}

// KeyRange covers the keys from Key to before End or, with no End, that one key.
type KeyRange struct {
	Key    string `json:"key"`
	End    string `json:"end,omitempty"`
	Access Access `json:"access"`
}

// Permission covers the keys that start with Prefix.
type Permission struct {
	Prefix string `json:"prefix"`
	Access Access `json:"access"`
}

// Auth is who may use a cluster.
type Auth struct {
	Enabled bool   `json:"enabled,omitempty"`
	Users   []User `json:"users,omitempty"`
	// RootPassword gives root one beside its certificate, for clients that have no TLS yet.
	RootPassword bool `json:"rootPassword,omitempty" needs:"Bridged"`
}

// AuthState is whether etcd checks permissions. Empty is "unknown".
type AuthState string

// The states.
const (
	AuthOn  AuthState = "On"
	AuthOff AuthState = "Off"
)

// Tenancy is what a member's database says of its users.
type Tenancy struct {
	Auth AuthState `json:"auth,omitempty"`
	// SeveralUsers is set if it has two or more besides root.
	SeveralUsers bool `json:"severalUsers,omitempty"`
}

// Plaintext is who has lately come to a gate without TLS, while it takes both kinds.
type Plaintext struct {
	// Addresses are the first MaxPlaintextAddresses, in order.
	Addresses []string `json:"addresses,omitempty"`
	// Connections counts those that are open.
	Connections int `json:"connections,omitempty"`
}

// MaxPlaintextAddresses bounds a report.
const MaxPlaintextAddresses = 100

// Digest is equal for equal values, and empty for the zero value.
func (a Auth) Digest() Digest {
	if !a.Enabled && len(a.Users) == 0 {
		return ""
	}
	return digestOf(a)
}

// RootUser is the administrator as clients log in as it: by password only where some have no certificates.
func (a Auth) RootUser(clientTLS bool) User {
	return User{Name: Root, Password: a.Enabled && (!clientTLS || a.RootPassword)}
}

// AuthOrder has the leader's agent bring etcd's users in line.
type AuthOrder struct {
	Fence Fence `json:"fence"`
	Auth  Auth  `json:"auth"`
}
