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
}

// Digest is equal for equal values, and empty for the zero value.
func (a Auth) Digest() Digest {
	if !a.Enabled && len(a.Users) == 0 {
		return ""
	}
	return digestOf(a)
}

// RootUser is the administrator as clients log in as it: by password only where there are no certificates.
func (a Auth) RootUser(clientTLS bool) User {
	return User{Name: Root, Password: a.Enabled && !clientTLS}
}

// AuthOrder has the leader's agent bring etcd's users in line.
type AuthOrder struct {
	Fence Fence `json:"fence"`
	Auth  Auth  `json:"auth"`
}
