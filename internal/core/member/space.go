package member

import "time"

// The alarms that etcd raises.
const (
	AlarmNoSpace = "NOSPACE"
	AlarmCorrupt = "CORRUPT"
)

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
