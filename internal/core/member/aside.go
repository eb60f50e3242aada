package member

// SetAside is data that a member has moved out of etcd's way.
type SetAside struct {
	// Name is its directory in set-aside/.
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	// Revision is zero if it has no database that can be read.
	Revision int64 `json:"revision,omitempty"`
	// Token is empty where it is not known whose data it was.
	Token Token `json:"token,omitempty"`
}

// OwnData stands for etcd's own directory, where the name of a SetAside could.
const OwnData = "etcd"

// MaxSetAsides is how many a report lists. They are the newest.
const MaxSetAsides = 32

// DeleteSetAsideOrder deletes data that a person has named.
type DeleteSetAsideOrder struct {
	Name string `json:"name,omitempty" needs:"Ancestry"`
}
