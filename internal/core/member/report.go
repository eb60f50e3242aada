package member

import (
	"reflect"
	"slices"
	"time"
)

// Report is an agent's account of its member. The parts are embedded, so its JSON is one flat object.
type Report struct {
	Name Name `json:"name"`
	// Sequence changes whenever the report has news; see HasNewsOver.
	Sequence uint64 `json:"sequence"`
	// CheckedAt is when etcd was last asked, by the agent's clock.
	CheckedAt time.Time `json:"checkedAt"`
	// Capabilities are those of the agent's program. The first release lists none.
	Capabilities []Capability `json:"capabilities,omitempty"`

	State State `json:"state"`
	Fault Fault `json:"fault,omitempty"`
	// Detail is for people: etcd's own complaint, or what a turn waits for.
	Detail string `json:"detail,omitempty"`
	Turn   Turn   `json:"turn,omitempty"`
	// Drained is set while the gate is to stay closed, whatever the state.
	Drained bool `json:"drained,omitempty"`
	// Sealed is the request of the SealOrder that holds, and SealLapses is set once that should be renewed.
	Sealed     string `json:"sealed,omitempty"`
	SealLapses bool   `json:"sealLapses,omitempty"`
	// AwaitsUsers is set while the grant keeps the gate closed.
	AwaitsUsers bool `json:"awaitsUsers,omitempty"`
	// Votes is set while a member that is on its way out still votes, and Clientless once it only waits to be removed.
	Votes      bool `json:"votes,omitempty"`
	Clientless bool `json:"clientless,omitempty"`
	// HealthyFor is how long the member has been healthy without a break.
	HealthyFor time.Duration `json:"healthyFor,omitempty"`
	// Redialled is set once the member has served long enough for clients to have dialled it again.
	Redialled bool `json:"settled,omitempty"`

	OnDisk
	Process
	Raft
	Database
	Speed
	BackupNotes
	SiteNotes
	HostNotes

	Tenancy   Tenancy   `json:"tenancy,omitzero"`
	Plaintext Plaintext `json:"plaintext,omitzero"`
	// Uncompacted is set while history piles up, and neither etcd nor a client is seen to compact it.
	Uncompacted bool `json:"uncompacted,omitempty"`

	// Old has what was seen at each endpoint of a cluster that is being adopted.
	Old []Report `json:"old,omitempty"`
	// Agentless marks the entries of Old.
	Agentless bool `json:"agentless,omitempty"`
	// Settings are those of an old member. An earlier agent does not read them.
	Settings *OldSettings `json:"settings,omitempty"`
}

// OnDisk says whose data the member's disk holds. It is known whether or not etcd runs.
type OnDisk struct {
	Disk    DiskID `json:"disk"`
	HasData bool   `json:"hasData"`
	Token   Token  `json:"token,omitempty"`
	// GrantedFor is how long ago the disk got its grant.
	GrantedFor time.Duration `json:"grantedFor,omitempty"`
	Epoch      Epoch         `json:"epoch,omitzero"`
	// Superseded is set once the agent knows that a later epoch has ended this one.
	Superseded bool `json:"superseded,omitempty"`
	// DataRevision is the last revision in the disk's database. A healthy member's cached report leaves it out.
	DataRevision int64 `json:"dataRevision,omitempty"`
	// SetAsides are the newest of what has been set aside, and SetAsideBytes the size of all.
	SetAsides     []SetAside `json:"setAsides,omitempty"`
	SetAsideBytes int64      `json:"setAsideBytes,omitempty"`
}

// Process describes the etcd that runs or, while none does, the one that would be started.
type Process struct {
	Run       RunID     `json:"run"`
	Running   bool      `json:"running"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	Template  Digest    `json:"revision,omitempty"`
	Version   string    `json:"version,omitempty"`
	// PlainPeer is set while etcd takes raft traffic with no TLS, as the members of an adopted cluster may.
	PlainPeer    bool         `json:"plainPeer,omitempty"`
	Certificates Certificates `json:"certificates,omitzero"`
	Usage        Usage        `json:"usage,omitzero"`
}

// Raft is the member's place in its cluster, as etcd last told it.
type Raft struct {
	ClusterID ID `json:"clusterID,omitempty"`
	ID        ID `json:"id,omitempty"`
	// Learner is set until etcd has told the agent of its promotion.
	Learner bool `json:"learner,omitempty"`
	Leader  ID   `json:"leader,omitempty"`
	// LeaderFor is how long Leader has had its value, which may be "none".
	LeaderFor time.Duration `json:"leaderFor,omitempty"`
	Term      uint64        `json:"term,omitempty"`
	Commit    uint64        `json:"commit,omitempty"`
	Applied   uint64        `json:"applied,omitempty"`
	// Members is the member list as last seen, which is current only while the member is healthy.
	Members Peers `json:"members,omitempty"`
}

// Database is the size, the format and the soundness of etcd's database.
type Database struct {
	StoreRevision int64    `json:"storeRevision,omitempty"`
	DBSize        int64    `json:"dbSize,omitempty"`
	DBSizeInUse   int64    `json:"dbSizeInUse,omitempty"`
	Quota         int64    `json:"quota,omitempty"`
	DiskFree      int64    `json:"diskFree,omitempty"`
	Alarms        []string `json:"alarms,omitempty"`
	// Grown is known while the database is full.
	Grown Growth `json:"grown,omitzero"`
	// Defragmenting is set from the order until the member takes clients again.
	Defragmenting bool            `json:"defragmenting,omitempty"`
	Defragmented  Defragmentation `json:"defragmented,omitzero"`

	// StorageMinor is the minor version of etcd's data format, and DowngradeMinor the target of a
	// downgrade that is enabled. Zero is "unknown" and "none".
	StorageMinor   int `json:"storageMinor,omitempty"`
	DowngradeMinor int `json:"downgradeMinor,omitempty"`
	// Converting is set while a downgrade that has been called off may yet change StorageMinor.
	Converting bool `json:"converting,omitempty"`

	Hash Hash `json:"hash,omitzero"`
}

// BackupNotes is what the member's backup workers are doing.
type BackupNotes struct {
	// BacksUp is set if the member's template has backups, and Backup while it is the one that writes them.
	BacksUp bool          `json:"backsUp,omitempty"`
	Backup  *BackupReport `json:"backup,omitempty"`
	// SecondBackup is Backup for the second store, if there is one.
	SecondBackup *BackupReport `json:"secondBackup,omitempty"`
	// Stalled is set for a while after the member has given the writing up, because it made no progress.
	Stalled bool `json:"backupStalled,omitempty"`
	// Standby is set while a worker keeps the member's copy.
	Standby *StandbyReport `json:"standby,omitempty"`
	// Staging is the last task that prepared a founding or a new epoch here.
	Staging *TaskState `json:"staging,omitempty"`
}

// Stores has the writer's account of each store, and is empty on any other member.
func (n BackupNotes) Stores() []*BackupReport {
	return slices.DeleteFunc([]*BackupReport{n.Backup, n.SecondBackup}, func(b *BackupReport) bool { return b == nil })
}

// HostNotes is what the hosts platform adds to a report.
type HostNotes struct {
	AgentPID int    `json:"agentPID,omitempty"`
	EtcdPID  int    `json:"etcdPID,omitempty"`
	DataDir  string `json:"dataDir,omitempty"`
	// Record is the ballot of the cluster's record that the agent holds. Zero is none.
	Record uint64 `json:"record,omitempty"`
	// Life changes when the agent loses its copy of the record.
	Life string `json:"life,omitempty"`
	// StepError is why the coordinator in this agent could not take its last step.
	StepError string `json:"stepError,omitempty"`
	// Decided is set while this agent coordinates.
	Decided *Decided `json:"decided,omitempty"`
	// Transitions are those of the cluster's conditions, as a coordinator last told this agent.
	Transitions []Transition `json:"transitions,omitempty"`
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

// Healthy reports whether the member votes, has a leader, is caught up and is not on its way out.
// A missing report is not healthy.
func (r *Report) Healthy() bool {
	return r != nil && (r.State == Serving || r.State == Maintenance)
}

// Leads reports whether the member says that it is the leader.
func (r *Report) Leads() bool { return r != nil && r.ID != 0 && r.Leader == r.ID }

// HasNewsOver reports whether a coordinator should be woken for the difference between two reports.
// Every field is news unless withoutFigures leaves it out, so a new one cannot be seen late by oversight.
func (r *Report) HasNewsOver(earlier *Report) bool {
	return !reflect.DeepEqual(r.withoutFigures(), earlier.withoutFigures())
}

// withoutFigures leaves out what changes with the clock or with every write.
func (r *Report) withoutFigures() Report {
	news := *r
	news.Sequence, news.CheckedAt, news.HealthyFor, news.GrantedFor, news.LeaderFor = 0, time.Time{}, 0, 0, 0
	news.Commit, news.Applied, news.StoreRevision, news.DataRevision = 0, 0, 0, 0
	news.DBSize, news.DBSizeInUse, news.DiskFree, news.Usage = 0, 0, 0, Usage{}
	news.Pace, news.SlowFor, news.GetsNoSnapshot = Pace{}, 0, false
	// The coordinator in this agent would wake itself, and try a refused step again with no pause.
	news.StepError, news.Decided, news.Transitions = "", nil, nil
	// A first round of hashes is never acted on, and would wake a whole fleet's coordinator for nothing.
	if !r.Hash.Second {
		news.Hash = Hash{}
	}
	news.Backup, news.SecondBackup = r.Backup.withoutFigures(), r.SecondBackup.withoutFigures()
	news.Standby, news.Old = r.Standby.withoutFigures(), nil
	for _, old := range r.Old {
		news.Old = append(news.Old, old.withoutFigures())
	}
	return news
}
