package member

// State is what an agent says of its member.
type State string

// The states of a member.
const (
	Waiting       State = "Waiting"       // an empty disk and no grant
	Starting      State = "Starting"      // etcd loads its data
	Bootstrapping State = "Bootstrapping" // etcd runs and looks for its peers
	CatchingUp    State = "CatchingUp"    // a learner, or behind the leader
	Serving       State = "Serving"       // takes clients
	Isolated      State = "Isolated"      // has no leader
	Draining      State = "Draining"      // in the leaving sequence
	Maintenance   State = "Maintenance"   // votes, takes no clients
	Failed        State = "Failed"        // see Fault
	Removed       State = "Removed"       // no longer a member; its data is kept
	Stopped       State = "Stopped"       // scaled to zero; its data is kept
	Standby       State = "Standby"       // runs no etcd, since its cluster has been demoted or follows another
	// Unreachable is never reported by an agent. It stands for a missing report.
	Unreachable State = "Unreachable"
)

// ReportedStates are all that an agent may report.
var ReportedStates = []State{Waiting, Starting, Bootstrapping, CatchingUp, Serving, Isolated, Draining, Maintenance, Failed, Removed, Stopped, Standby}

// Fault is the kind of cause behind the state Failed.
type Fault string

// The kinds of fault.
const (
	Rejected   Fault = "Rejected"   // etcd refuses its flags, or there is no binary
	Crashed    Fault = "Crashed"    // etcd exited for another reason
	Wedged     Fault = "Wedged"     // etcd runs and does not answer
	DiskFull   Fault = "DiskFull"   // no space left on the data disk
	PortInUse  Fault = "PortInUse"  // another process has one of the member's ports
	Corrupt    Fault = "Corrupt"    // etcd cannot read its data
	RolledBack Fault = "RolledBack" // the disk has gone back in time
	NewerData  Fault = "NewerData"  // the data is of a later minor version than etcd
)

// NoneToJoin is the detail of a newcomer that is Crashed though it has not started etcd.
const NoneToJoin = "no healthy member can be reached to join"

// Damages reports whether the fault means that the member's data must never be started again.
func (f Fault) Damages() bool { return f == Corrupt || f == RolledBack }

// Turn is a member's place in turn-taking.
type Turn string

// The places in turn-taking. The zero value wants no turn.
const (
	TurnWanted    Turn = "Wanted"    // waits, and goes on serving
	TurnAnnounced Turn = "Announced" // is checking its peers, or has the turn
)
