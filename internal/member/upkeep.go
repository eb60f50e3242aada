package member

import "time"

// The alarms that etcd raises.
const (
	AlarmNoSpace = "NOSPACE"
	AlarmCorrupt = "CORRUPT"
)

// Upkeep is what a report says for upgrades, space, corruption and certificates.
type Upkeep struct {
	// StorageMinor is the minor version of etcd's data format, and DowngradeMinor the target of a
	// downgrade that is enabled. Zero is "unknown" and "none".
	StorageMinor   int `json:"storageMinor,omitempty"`
	DowngradeMinor int `json:"downgradeMinor,omitempty"`
	// Converting is set while a downgrade that has been called off may yet change StorageMinor.
	Converting bool `json:"converting,omitempty"`

	StoreRevision int64 `json:"storeRevision,omitempty"`
	Quota         int64 `json:"quota,omitempty"`
	DiskFree      int64 `json:"diskFree,omitempty"`
	// Defragmenting is set from the order until the member takes clients again.
	Defragmenting bool            `json:"defragmenting,omitempty"`
	Defragmented  Defragmentation `json:"defragmented,omitzero"`

	Hash         Hash         `json:"hash,omitzero"`
	Certificates Certificates `json:"certificates,omitzero"`
}

// Defragmentation is the last one that a member tried.
type Defragmentation struct {
	At time.Time `json:"at"`
	// Revision is the one that it compacted to, if it did, and Size the database's when it ended.
	Revision int64  `json:"revision"`
	Size     int64  `json:"size"`
	Error    string `json:"error,omitempty"`
}

// DefragmentOrder takes a member out of service, defragments it, and puts it back.
type DefragmentOrder struct {
	Fence Fence `json:"fence"`
	ID    ID    `json:"id"`
	// Compact first drops all history.
	Compact bool `json:"compact,omitempty"`
}

// DisarmOrder has the leader's agent clear every alarm of one kind.
type DisarmOrder struct {
	Fence Fence  `json:"fence"`
	Alarm string `json:"alarm"`
}

// DowngradeOrder has the leader's agent prepare the data for an older minor version. Zero cancels that.
type DowngradeOrder struct {
	Fence Fence `json:"fence"`
	Minor int   `json:"minor,omitempty"`
}

// HashOrder asks a member for the hash of its keys at a revision.
type HashOrder struct {
	// Round is the same for all members that are asked together.
	Round    RunID `json:"round"`
	Revision int64 `json:"revision"`
	// Second is set where the round before found a disagreement, or etcd has raised its own alarm.
	// Only such a round is acted on.
	Second bool `json:"second,omitempty"`
}

// Hash is a member's answer. Two can be compared only if their orders and Compacted are equal.
type Hash struct {
	HashOrder
	Compacted int64  `json:"compacted,omitempty"`
	Sum       uint32 `json:"sum"`
}

// CondemnOrder takes a member whose data is wrong out of service for good. Its data is kept.
type CondemnOrder struct {
	Fence Fence  `json:"fence"`
	ID    ID     `json:"id"`
	Round RunID  `json:"round"`
	Why   string `json:"why"`
}
