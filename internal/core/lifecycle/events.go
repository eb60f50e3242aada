package lifecycle

import (
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Event is something that has happened to a member.
//
//sumtype:decl
type Event interface{ event() }

// Tick says only that time has passed.
type Tick struct{}

// Ordered brings an order. Exactly one Answer with the ticket follows.
type Ordered struct {
	Ticket Ticket
	Order  member.Order
}

// Ticket tells the orders that await an answer apart. Zero is none.
type Ticket uint64

// Terminated is SIGTERM: stop in turn, and exit.
type Terminated struct{}

// Interrupted is SIGINT: stop at once, and exit.
type Interrupted struct{}

// Returned brings the result of a Call.
type Returned struct {
	Call CallID
	Result
}

// Checked is the result of asking etcd once. Checks may overlap, and the one that began last counts.
type Checked struct {
	// Run is that of the etcd that was asked, if any, and At is when the check began.
	Run member.RunID
	At  time.Time
	// Alive is set if etcd has loaded its data. Status is nil unless its client port answered too.
	Alive  bool
	Status *Status
	// Members is nil unless etcd then passed a linearizable read, which takes a quorum.
	Members member.Peers
	// Copying is set if a silent etcd is writing a new copy of its database.
	Copying bool
	// Effort is measured only for a silent etcd.
	Effort Effort
	// NoSpace is set if etcd has lately complained that its disk is full.
	NoSpace bool
}

// AnsweredLate is what etcd has said in the end, where a check had given up on it. It is sent within LateLimit.
type AnsweredLate Checked

// Measured brings the figures of about a second. They come from a loop that never waits for the disk.
type Measured struct {
	Run member.RunID
	At  time.Time
	// Sync is the mean of etcd's syncs or, where none has ended, the time that a probe of the disk has taken so far.
	Sync time.Duration
	// RoundTrips has an entry for each of Member.Probed, which is zero if there was no answer.
	RoundTrips map[member.ID]time.Duration
	// Busy is set while the member hashes, or a backup worker writes to its disk.
	Busy bool
	// Sending lists whom etcd is sending a snapshot, and ReceivesNothing is set if it is seen to be receiving none.
	Sending         []member.ID
	ReceivesNothing bool
}

// Looked is what the member's disk held at a time.
type Looked struct {
	At     time.Time
	HasWAL bool
	// StateLost is set if the file of Stored is gone, and Unsaved if the last attempt to write it failed.
	StateLost, Unsaved bool
	Free               int64
	// Returned is measured only while Stored has a Former.
	Returned Found
}

// Found says whose WAL a disk holds, and how large etcd's directory is. The IDs are zero unless the database is whole.
type Found struct {
	ID, ClusterID member.ID
	Bytes         int64
}

// Heard brings the reports of the peers that Member.Followed names, nil where one did not answer.
type Heard struct{ Peers []*member.Report }

// SawOld brings what was seen at each endpoint that Member.OldEndpoints names.
type SawOld struct {
	At      time.Time
	Reports []member.Report
}

// Hashed brings the hash that a run of etcd has just given the leader.
type Hashed struct {
	Run  member.RunID
	Hash member.Hash
}

// WorkersChanged says what the backup workers are doing now.
type WorkersChanged struct{ member.BackupNotes }

// GateFailed says that the gate could not be opened.
type GateFailed struct{ Err error }

func (Tick) event()           {}
func (Ordered) event()        {}
func (Terminated) event()     {}
func (Interrupted) event()    {}
func (Returned) event()       {}
func (Checked) event()        {}
func (AnsweredLate) event()   {}
func (Measured) event()       {}
func (Looked) event()         {}
func (Heard) event()          {}
func (SawOld) event()         {}
func (Hashed) event()         {}
func (WorkersChanged) event() {}
func (GateFailed) event()     {}

// Status is etcd's account of itself.
type Status struct {
	ClusterID, ID, Leader member.ID
	Term, Commit, Applied uint64
	Learner               bool
	Version               string
	DBSize, DBSizeInUse   int64
	Revision              int64
	Alarms                []string
	// StorageMinor, DowngradeMinor and Converting are as in member.Database.
	StorageMinor, DowngradeMinor int
	Converting                   bool
}

// Exit is why etcd ended.
type Exit struct {
	// Removed is set if etcd learned that it is no longer a member.
	Removed bool
	Fault   member.Fault
	// Detail is etcd's own complaint or, where it made none, its exit status.
	Detail string
}

// Effort is the work that a process has done so far. It is zero where there is no /proc.
type Effort struct {
	CPU       time.Duration
	ReadBytes uint64
	// Frozen is set while a signal or a debugger has stopped the process.
	Frozen bool
}
