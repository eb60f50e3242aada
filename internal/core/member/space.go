package member

import (
	"fmt"
	"time"
)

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

// copyMargin is the free disk that must remain beside the new copy of the database.
const copyMargin = 32 << 20

// RoomToDefragment says why the member's disk cannot hold a second copy of its data. etcd crashes if it runs out.
func (r *Report) RoomToDefragment() error {
	if need := r.DBSizeInUse + r.DBSizeInUse/10 + copyMargin; r.DiskFree < need {
		return fmt.Errorf("defragmenting %s needs %s of free disk, and it has %s; grow the disk", r.Name, Size(need), Size(r.DiskFree))
	}
	return nil
}

// Size words a number of bytes.
func Size(bytes int64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
