package lifecycle

import (
	"fmt"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Ready is what one step asks for. The zero value of a field asks for nothing.
type Ready struct {
	// Stored is to be written, in the background. Where that must be complete first, a Save follows.
	Stored *Stored
	// Gate is to be set before the next step, or GateFailed sent.
	Gate    Gate
	Log     []Line
	Answers []Answer
	Calls   []Call
	// Check asks for a Checked now, and Wake for a Tick at that time.
	Check bool
	Wake  time.Time
	// Exit is set once the agent has been told to exit, and etcd has ended.
	Exit bool
}

// Gate is a setting of the port that clients dial.
type Gate string

// The settings.
const (
	GateOpen   Gate = "Open"
	GateClosed Gate = "Closed" // takes no new connection
	GateCut    Gate = "Cut"    // and ends those that it has
)

// Line is a line for the log.
type Line struct {
	Trouble bool
	Text    string
}

// Answer ends an order. Err is nil, a Refusal, or a failure.
type Answer struct {
	Ticket Ticket
	Err    error
	// Durable holds the answer until Stored is on the disk, and fails it if that cannot be done.
	Durable bool
}

// Refusal is "not now": the order is stale, or would not be safe. Nothing was changed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Call is work that takes time. Each returns once, and all but AwaitExit within a limit.
type Call struct {
	ID   CallID
	Work Work
}

// CallID pairs a result with its call. Zero is none.
type CallID uint64

// Result is what came of a call. Each kind of work says which fields it sets besides Err.
type Result struct {
	Err     error
	Peers   []*member.Report
	Disk    Looked
	Staged  member.Token
	Exit    Exit
	Clients int
	Status  Status
	EndedBy int64
	Index   uint64
}

// Work is what a call does.
//
//sumtype:decl
type Work interface{ work() }

// Look sets Disk, and Staged to the token of any new epoch's data. It fails if there is no etcd of Version.
type Look struct{ Version string }

// Save returns once Stored is on the disk.
type Save struct{}

// SetAside moves whatever etcd has on the disk out of the way.
type SetAside struct{}

// Ask sets Peers to the reports of the agents that answer, within Limit if there is one. If Fresh, they
// check their etcd first, and a Checked and a SawOld of this member's own come before the result.
type Ask struct {
	Agents []member.Address
	Fresh  bool
	Limit  time.Duration
}

// AskStore has a backup worker do the task, within a few seconds, and sets EndedBy.
type AskStore struct{ Task member.Task }

// Launch starts etcd. If that fails, Exit says how.
type Launch struct {
	Run      member.RunID
	Template member.Template
	// Grant is set for a first start. If it is Staged, the staged data is put in place instead.
	Grant     *member.Grant
	PlainPeer bool
}

// AwaitExit returns when etcd has ended, and sets Exit and Disk.
type AwaitExit struct{}

// Stop ends etcd. Gates are the other members' that may be held meanwhile, to keep large requests away from this one.
type Stop struct {
	Mode  StopMode
	Gates []member.Address
}

// Settle ends the worker that writes backups, and then has etcd commit its database. It sets Index to the place in
// raft's log that the file has reached.
type Settle struct{}

// CountClients sets Clients to the number of connections through the gate.
type CountClients struct{}

// HandOff moves leadership. etcd drops the writes that it gets during a transfer, so this member's gate and
// those of Gates hold their clients' bytes meanwhile.
type HandOff struct {
	From, To member.ID
	Gates    []member.Address
	// Longer is what slow disks add to the transfer.
	Longer time.Duration
}

// AskToLead gives the leader's agent the order, and sets nothing.
type AskToLead struct {
	Agents []member.Address
	Order  member.HandOffOrder
}

// Command has the leader's etcd carry out a MembershipOrder, a DowngradeOrder, a DisarmOrder or an AuthOrder.
// A Checked and a SawOld come before the result.
type Command struct {
	// Via is this member, or an old member that leads.
	Via   member.ID
	Order member.Order
	// Gates are held for each change of users: etcd fails a request that was let in before one and is applied after it.
	Gates []member.Address
}

// etcd's reasons for refusing a MembershipOrder that pass by themselves.
const (
	ErrPeersTooNew   Refusal = "etcd wants its members connected for five seconds first"
	ErrLearnerBehind Refusal = "the learner is not in step with the leader"
)

// ClearAlarms clears the alarms that a member has raised.
type ClearAlarms struct{ Via, RaisedBy member.ID }

// Compact drops the history before Revision, unless that is zero. It sets Status and Disk.
type Compact struct{ Revision int64 }

// Defragment shrinks the database, and sets Status. A Checked comes before the result.
type Defragment struct{}

// Hash asks each voter for its hash, and sets Peers to reports that hold only the answers. A member applies
// nothing while it hashes, so they are asked one after another.
type Hash struct {
	Order  member.HashOrder
	Voters member.Peers
}

func (Look) work()         {}
func (Save) work()         {}
func (SetAside) work()     {}
func (Ask) work()          {}
func (AskStore) work()     {}
func (Launch) work()       {}
func (AwaitExit) work()    {}
func (Stop) work()         {}
func (Settle) work()       {}
func (CountClients) work() {}
func (HandOff) work()      {}
func (AskToLead) work()    {}
func (Command) work()      {}
func (ClearAlarms) work()  {}
func (Compact) work()      {}
func (Defragment) work()   {}
func (Hash) work()         {}
