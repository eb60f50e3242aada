package member

import "time"

// Order is something that an agent is told to do.
//
//sumtype:decl
type Order interface{ order() }

func (GrantOrder) order()          {}
func (StartEpochOrder) order()     {}
func (SupersedeOrder) order()      {}
func (RestartOrder) order()        {}
func (HandOffOrder) order()        {}
func (DrainOrder) order()          {}
func (ResumeOrder) order()         {}
func (SetAsideOrder) order()       {}
func (ShutdownOrder) order()       {}
func (WakeOrder) order()           {}
func (MembershipOrder) order()     {}
func (DefragmentOrder) order()     {}
func (DisarmOrder) order()         {}
func (DowngradeOrder) order()      {}
func (CondemnOrder) order()        {}
func (AuthOrder) order()           {}
func (LiftOrder) order()           {}
func (SealOrder) order()           {}
func (DeleteSetAsideOrder) order() {}
func (DemoteOrder) order()         {}
func (FollowOrder) order()         {}
func (Task) order()                {}

// Fence dates an order. An agent refuses one that is older than what it already knows.
type Fence struct {
	// Epoch is the number of the one that the coordinator knows.
	Epoch int64 `json:"epoch,omitempty"`
	// Term is the highest raft term that the coordinator saw.
	Term uint64 `json:"term,omitempty"`
	// Generation is that of the spec behind the order, on hosts.
	Generation int64 `json:"generation,omitempty"`
}

// Grant lets one empty disk start etcd. It may be delivered twice, and is spent once a WAL exists.
type Grant struct {
	Disk  DiskID `json:"disk"`
	Token Token  `json:"token"`
	Epoch Epoch  `json:"epoch,omitzero"`
	// Staged is set for the first member of a later epoch, whose data has been prepared.
	Staged bool `json:"staged,omitempty"`
	// Closed keeps the gate of a new epoch closed until an AuthOrder has been obeyed, since the data may have other users.
	Closed bool `json:"closed,omitempty" needs:"Ancestry"`
	// Learner is the member ID to join under. Zero founds the cluster.
	Learner ID `json:"learner,omitempty"`
	// Members are the founders or, for a join, whom to ask for the current member list.
	Members Peers `json:"members"`
	// Old are the members of a cluster that is being adopted. They have no agents.
	Old []ID `json:"old,omitempty"`
}

// GrantOrder delivers a grant.
type GrantOrder struct {
	Fence Fence `json:"fence"`
	Grant Grant `json:"grant"`
	// Template is what to run, on hosts.
	Template *Template `json:"template,omitempty"`
}

// RestartOrder takes a member on a host through the leaving sequence and onto a template.
type RestartOrder struct {
	Fence    Fence    `json:"fence"`
	Run      RunID    `json:"run"`
	Template Template `json:"template"`
}

// HandOffOrder asks the leader to hand leadership to another voter.
type HandOffOrder struct {
	Fence Fence `json:"fence"`
	To    ID    `json:"to"`
	// ForOld has the agent act for an old member that leads.
	ForOld bool `json:"forOld,omitempty"`
}

// DrainOrder moves a member's clients away and leaves it in Maintenance.
type DrainOrder struct {
	Fence Fence `json:"fence"`
	ID    ID    `json:"id"`
	// For is how long the member stays drained. Zero is until a ResumeOrder.
	For time.Duration `json:"for,omitempty"`
	// Final is set for a member that is removed next. It votes until then instead of restarting.
	Final bool `json:"final,omitempty"`
}

// ResumeOrder ends Maintenance.
type ResumeOrder struct {
	ID ID `json:"id"`
}

// SetAsideOrder moves the data of a removed member out of the way, leaving an empty disk.
type SetAsideOrder struct {
	Disk DiskID `json:"disk"`
	// Members are whom to ask whether the member is really gone.
	Members Peers `json:"members,omitempty"`
}

// ShutdownOrder stops etcd without taking a turn. The agent stays, and then exits at once on SIGTERM.
type ShutdownOrder struct {
	Fence Fence `json:"fence"`
	// Keep makes the stop outlive the agent, until a WakeOrder.
	Keep bool `json:"keep,omitempty"`
}

// WakeOrder undoes a ShutdownOrder.
type WakeOrder struct {
	Fence Fence `json:"fence"`
}

// Change is a kind of membership change.
type Change string

// The membership changes.
const (
	AddLearner Change = "AddLearner"
	Promote    Change = "Promote"
	Remove     Change = "Remove"
	// Secure lists a member under its peer URL with TLS.
	Secure Change = "Secure"
)

// MembershipOrder asks the leader's agent to change the member list.
type MembershipOrder struct {
	Fence  Fence  `json:"fence"`
	Change Change `json:"change"`
	// ID is whom to promote or remove.
	ID ID `json:"id,omitempty"`
	// PeerURL is whom to add.
	PeerURL string `json:"peerURL,omitempty"`
	// Seen is the member list that the change was planned on. Any other list refuses the order.
	Seen Peers `json:"seen"`
	// ForOld has the agent act for an old member that leads.
	ForOld bool `json:"forOld,omitempty"`
}

// HoldOrder pauses a gate's client bytes for a hand-off. The hold expires by itself.
type HoldOrder struct {
	HandOff RunID `json:"handOff"`
	// Longer puts that off, for a transfer between slow disks. An agent that does not know it holds as usual.
	Longer time.Duration `json:"longer,omitempty" needs:"Paced"`
}

// ReleaseOrder ends a hold, once the member knows Leader. A zero Leader ends it at once.
type ReleaseOrder struct {
	HandOff RunID `json:"handOff"`
	Leader  ID    `json:"leader,omitempty"`
	// Applied has the member first apply all that was committed during the hold.
	Applied bool `json:"applied,omitempty"`
}

// DowngradeOrder has the leader's agent prepare the data for an older minor version. Zero cancels that.
type DowngradeOrder struct {
	Fence Fence `json:"fence"`
	Minor int   `json:"minor,omitempty"`
}

// ForOne reports whether no other member ever sees the order, so that only its receiver need know its fields.
// These are the orders of a recovery or a failover, which cannot wait for members that are down.
func ForOne(order Order) bool {
	switch order.(type) { //nolint:gochecksumtype // A new order waits for every member unless it is listed here.
	case Task, SealOrder, LiftOrder, StartEpochOrder, DeleteSetAsideOrder, DemoteOrder, FollowOrder:
		return true
	default:
		return false
	}
}
