package member

import (
	"cmp"
	"time"
)

// The tasks that take an Inquiry. Only Undo writes, and it does so as any client would.
const (
	TaskFlush   TaskKind = "Flush"   // bring the log up to date; for the member that writes backups
	TaskUsage   TaskKind = "Usage"   // add up the member's own database
	TaskWriters TaskKind = "Writers" // add up the end of its WAL
	TaskHistory TaskKind = "History" // list changes from the log
	TaskGet     TaskKind = "Get"     // read keys at a point
	TaskDiff    TaskKind = "Diff"    // compare two points
	TaskUndo    TaskKind = "Undo"    // make a prefix what it was
)

// Inquiry is a question about the keys. The task's Restore says which store to read, and up to which point.
type Inquiry struct {
	Span Span `json:"span,omitzero"`
	// Limit is how many lines are wanted and, of usage, how many prefixes under each. Depth is how many levels.
	Limit int `json:"limit,omitempty"`
	Depth int `json:"depth,omitempty"`
	// After skips the keys up to it.
	After Key `json:"after,omitempty"`
	// Since is where a history or a comparison begins.
	Since  Point `json:"since,omitzero"`
	Values bool  `json:"values,omitempty"`

	// Onto is where an undo writes, if not to the span itself. Leased has it take keys with leases too.
	Onto   Key  `json:"onto,omitempty"`
	Leased bool `json:"leased,omitempty"`
	// Rate is its writes a second. With none it is a dry run.
	Rate int `json:"rate,omitempty"`
}

// Findings are the answer to an Inquiry. They are never part of a report, an event or a log.
type Findings struct {
	Usage       *SpaceUse    `json:"usage,omitempty"`
	Writers     []UserWrites `json:"writers,omitzero"`
	Changes     []KeyChange  `json:"changes,omitzero"`
	Entries     []Entry      `json:"entries,omitzero"`
	Differences []Difference `json:"differences,omitzero"`
	Undo        *Undone      `json:"undo,omitempty"`
	// Since is where the history or the comparison began.
	Since Point `json:"since,omitzero"`
	// More is set if the list was cut short.
	More bool `json:"more,omitempty"`
}

// SpaceUse is what fills a database. Writes are counted from Compacted on, since etcd has no earlier ones.
type SpaceUse struct {
	Compacted int64    `json:"compacted"`
	Tree      Holding  `json:"tree"`
	Largest   []KeyUse `json:"largest"`
	Busiest   []KeyUse `json:"busiest"`
	Grown     Growth   `json:"grown,omitzero"`
}

// Holding is what lies under a prefix. Bytes are those of keys and values.
type Holding struct {
	Prefix Key `json:"prefix"`
	// Kind and Namespace are set where the prefix is one of Kubernetes'.
	Kind      Key `json:"kind,omitempty"`
	Namespace Key `json:"namespace,omitempty"`
	Amounts
	// Children are the largest. Rest is whatever they do not hold.
	Children []Holding `json:"children,omitempty"`
	Rest     Amounts   `json:"rest,omitzero"`
}

// Amounts are the figures of a Holding.
type Amounts struct {
	Keys         int64 `json:"keys"`
	LiveBytes    int64 `json:"liveBytes"`
	HistoryBytes int64 `json:"historyBytes"`
	LeasedKeys   int64 `json:"leasedKeys"`
	Writes       int64 `json:"writes"`
}

// Bytes are the live ones and those of history.
func (a Amounts) Bytes() int64 { return a.LiveBytes + a.HistoryBytes }

// KeyUse is a key with its size, or with how often it was written.
type KeyUse struct {
	Key    Key   `json:"key"`
	Bytes  int64 `json:"bytes,omitempty"`
	Writes int64 `json:"writes,omitempty"`
}

// Growth is the prefix that holds most of what was written last, and all the bytes under it.
type Growth struct {
	Prefix Key   `json:"prefix"`
	Bytes  int64 `json:"bytes"`
}

// UserWrites is what one user has asked etcd to write, whether or not it succeeded. User is empty for clients that
// show no name. Most of the bytes went under Prefix.
type UserWrites struct {
	User     UserName `json:"user"`
	Requests int64    `json:"requests"`
	Bytes    int64    `json:"bytes"`
	Prefix   Key      `json:"prefix,omitempty"`
}

// Author is who made a revision. It is zero where that is not known.
type Author struct {
	User UserName `json:"user,omitempty"`
	// LeaseEnded is set if the revision deleted the keys of a lease that expired or was revoked.
	LeaseEnded bool `json:"leaseEnded,omitempty"`
}

// ChangeKind is what a line of history tells of.
type ChangeKind string

// The kinds.
const (
	ChangePut    ChangeKind = "put"
	ChangeDelete ChangeKind = "delete"
	// ChangeEpoch is a restore or a recovery, which made every key what it had been at the revision Left.
	ChangeEpoch ChangeKind = "epoch"
)

// KeyChange is one line of history.
type KeyChange struct {
	Kind     ChangeKind `json:"kind"`
	Revision int64      `json:"revision"`
	Time     time.Time  `json:"time"`
	Epoch    int64      `json:"epoch"`
	Left     int64      `json:"left,omitempty"`
	Author
	Key Key `json:"key,omitempty"`
	// Keys is set for a large deletion, of which Key is what they all begin with.
	Keys int64 `json:"keys,omitempty"`
	Content
}

// Content is a value. Value is nil unless it was asked for, and fits into an answer.
type Content struct {
	Size  int    `json:"size,omitempty"`
	Lease int64  `json:"lease,omitempty,string"`
	Value []byte `json:"value,omitzero"`
}

// Entry is a key at a point.
type Entry struct {
	Key      Key   `json:"key"`
	Created  int64 `json:"createRevision"`
	Modified int64 `json:"modRevision"`
	Version  int64 `json:"version"`
	Content
}

// Difference is a key whose value or lease differs between two points. A side is nil where it does not exist.
type Difference struct {
	Key    Key    `json:"key"`
	Before *Entry `json:"before,omitempty"`
	After  *Entry `json:"after,omitempty"`
}

// Undone is what an undo did or, in a dry run, would do.
type Undone struct {
	// Baseline is the revision at which it began, and so the one that undoes it.
	Baseline int64 `json:"baseline"`
	Resumed  bool  `json:"resumed,omitempty"`
	// These count keys. Leased ones were not touched, and neither were those that Changed meanwhile.
	Created  int `json:"created"`
	Reverted int `json:"reverted"`
	Deleted  int `json:"deleted"`
	Leased   int `json:"leased"`
	Changed  int `json:"changed"`
	// Left are the first of the keys that changed.
	Left []Key `json:"left,omitempty"`
}

// Traffic is what has passed a gate for one client address.
type Traffic struct {
	Address string `json:"address"`
	// Connections are open now. The totals count from when the gate first saw the address.
	Connections int64 `json:"connections"`
	Opened      int64 `json:"opened"`
	Sent        int64 `json:"sentBytes"`
	Received    int64 `json:"receivedBytes"`
	// The rates are bytes a second, over the last few.
	SendRate    int64 `json:"sentBytesPerSecond"`
	ReceiveRate int64 `json:"receivedBytesPerSecond"`
}

// Busier orders clients by what they move now, and then by what they have moved.
func Busier(a, b Traffic) int {
	return cmp.Or(cmp.Compare(b.SendRate+b.ReceiveRate, a.SendRate+a.ReceiveRate), cmp.Compare(b.Sent+b.Received, a.Sent+a.Received), cmp.Compare(a.Address, b.Address))
}
