package member

import (
	"slices"
	"time"
)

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
	// Unreachable is never reported by an agent. It stands for a missing report.
	Unreachable State = "Unreachable"
)

// ReportedStates are all that an agent may report.
var ReportedStates = []State{Waiting, Starting, Bootstrapping, CatchingUp, Serving, Isolated, Draining, Maintenance, Failed, Removed, Stopped}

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

// Damages reports whether the fault means that the member's data must never be started again.
func (f Fault) Damages() bool { return f == Corrupt || f == RolledBack }

// Turn is a member's place in turn-taking.
type Turn string

// The places in turn-taking. The zero value wants no turn.
const (
	TurnWanted    Turn = "Wanted"    // waits, and goes on serving
	TurnAnnounced Turn = "Announced" // is checking its peers, or has the turn
)

// Peer is one entry of etcd's member list.
type Peer struct {
	ID ID `json:"id"`
	// Name is empty until the member has started for the first time.
	Name    Name   `json:"name,omitempty"`
	PeerURL string `json:"peerURL"`
	Learner bool   `json:"learner,omitempty"`
	// Listed is etcd's own list of peer URLs, joined by commas, where that is not just PeerURL: in an
	// adoption, members may have several, or use no TLS.
	Listed string `json:"listed,omitempty"`
}

// Peers is etcd's member list, ordered by ID.
type Peers []Peer

// Find returns the entry with the given ID.
func (p Peers) Find(id ID) (Peer, bool) {
	if i := slices.IndexFunc(p, func(peer Peer) bool { return peer.ID == id }); i >= 0 {
		return p[i], true
	}
	return Peer{}, false
}

// Voters returns the IDs of all but the learners.
func (p Peers) Voters() []ID {
	var voters []ID
	for _, peer := range p {
		if !peer.Learner {
			voters = append(voters, peer.ID)
		}
	}
	return voters
}

// SameRoles reports whether both lists have the same voters and the same learners.
func (p Peers) SameRoles(other Peers) bool {
	return slices.EqualFunc(p, other, func(a, b Peer) bool { return a.ID == b.ID && a.Learner == b.Learner })
}

// Usage is what etcd consumes. Rates and means cover the few seconds before MeasuredAt.
type Usage struct {
	MeasuredAt        time.Time     `json:"measuredAt"`
	Cores             float64       `json:"cores"`
	ResidentBytes     int64         `json:"residentBytes"`
	QuotaBytes        int64         `json:"quotaBytes"`
	RequestsPerSecond float64       `json:"requestsPerSecond"`
	Fsync             time.Duration `json:"fsync"`
	PeerRoundTrip     time.Duration `json:"peerRoundTrip"`
}

// Report is an agent's account of its member.
type Report struct {
	Name Name `json:"name"`
	// Sequence changes whenever something that a coordinator acts on does.
	Sequence uint64 `json:"sequence"`
	// CheckedAt is when etcd was last asked, by the agent's clock.
	CheckedAt time.Time `json:"checkedAt"`

	State State `json:"state"`
	Fault Fault `json:"fault,omitempty"`
	// Detail is for people: etcd's own complaint, or what a turn waits for.
	Detail string `json:"detail,omitempty"`
	Turn   Turn   `json:"turn,omitempty"`
	// Drained is set while the gate is to stay closed, whatever the state.
	Drained bool `json:"drained,omitempty"`
	// Learner is set until etcd has told the agent of its promotion.
	Learner bool `json:"learner,omitempty"`
	// Votes is set while a Draining member still votes, and Clientless once it only waits to be removed.
	Votes      bool `json:"votes,omitempty"`
	Clientless bool `json:"clientless,omitempty"`

	Disk    DiskID `json:"disk"`
	HasData bool   `json:"hasData"`
	Token   Token  `json:"token,omitempty"`
	// GrantedFor is how long ago the disk got its grant.
	GrantedFor time.Duration `json:"grantedFor,omitempty"`

	Run       RunID     `json:"run"`
	Running   bool      `json:"running"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	Template  Digest    `json:"revision,omitempty"`
	Version   string    `json:"version,omitempty"`

	ClusterID ID     `json:"clusterID,omitempty"`
	ID        ID     `json:"id,omitempty"`
	Leader    ID     `json:"leader,omitempty"`
	Term      uint64 `json:"term,omitempty"`
	Commit    uint64 `json:"commit,omitempty"`
	Applied   uint64 `json:"applied,omitempty"`
	// Members is the member list as last seen, which is current only while the member is healthy.
	Members Peers `json:"members,omitempty"`

	// HealthyFor is how long the member has been healthy without a break.
	HealthyFor time.Duration `json:"healthyFor,omitempty"`
	// LeaderFor is how long Leader has had its value, which may be "none".
	LeaderFor time.Duration `json:"leaderFor,omitempty"`
	// Redialled is set once the member has served long enough for clients to have dialled it again.
	Redialled bool `json:"settled,omitempty"`

	DBSize      int64    `json:"dbSize,omitempty"`
	DBSizeInUse int64    `json:"dbSizeInUse,omitempty"`
	Alarms      []string `json:"alarms,omitempty"`
	Usage       Usage    `json:"usage,omitzero"`

	Upkeep
	BackupNotes

	// Old has what was seen at each endpoint of a cluster that is being adopted.
	Old []Report `json:"old,omitempty"`
	// Agentless marks the entries of Old.
	Agentless bool `json:"agentless,omitempty"`
	// PlainPeer is set while etcd takes raft traffic with no TLS, as that cluster's members do.
	PlainPeer bool `json:"plainPeer,omitempty"`

	AgentPID int    `json:"agentPID,omitempty"`
	EtcdPID  int    `json:"etcdPID,omitempty"`
	DataDir  string `json:"dataDir,omitempty"`
	HostNotes
}

// HostNotes is what the hosts platform adds to a report.
type HostNotes struct {
	// Record is the ballot of the cluster's record that the agent holds. Zero is none.
	Record uint64 `json:"record,omitempty"`
	// Life changes when the agent loses its copy of the record.
	Life string `json:"life,omitempty"`
	// StepError is why the coordinator in this agent could not take its last step.
	StepError string `json:"stepError,omitempty"`
}

// Healthy reports whether the member votes, has a leader, is caught up and is not on its way out.
// A missing report is not healthy.
func (r *Report) Healthy() bool {
	return r != nil && (r.State == Serving || r.State == Maintenance)
}

// Leads reports whether the member says that it is the leader.
func (r *Report) Leads() bool { return r != nil && r.ID != 0 && r.Leader == r.ID }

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
