package campaign

import (
	"context"
	"math/rand/v2"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
)

// Promise is something that must hold whatever happens.
type Promise string

// The promises.
const (
	Linearizable Promise = "the clients' history is linearizable"
	NoLostWrite  Promise = "no acknowledged write is lost"
	OneCluster   Promise = "no second cluster serves"
	QuorumKept   Promise = "no voluntary step costs quorum"
	Settles      Promise = "the cluster settles once faults stop"
	GoesBack     Promise = "a restore goes back to the revision that was named"
	Restorable   Promise = "the backups restore to a state that existed"
	Truthful     Promise = "status tells the truth"
	NoLeak       Promise = "no volume, process or descriptor leaks"
	Spared       Promise = "a slow member is named, and sheds its clients"
	Unspoilt     Promise = "a copy changes nothing for its source"
)

// Fault is something that goes wrong.
type Fault struct {
	Name string
	// Strike returns what ends the fault, or nil if it ends by itself. Some faults need no victim.
	Strike func(victim v1alpha1.MemberStatus) (heal func())
	// Destroys is set if it loses a disk, which happens at most once between two settlings.
	Destroys bool
	// Lasts is the most that is added to its usual length.
	Lasts time.Duration
}

// Change is planned work. Start must not wait for it.
type Change struct {
	Name  string
	Start func(random *rand.Rand, member v1alpha1.MemberStatus)
}

// Keeps says which acknowledged writes outlive a Rewind.
type Keeps int

// What a rewind keeps.
const (
	// UpToNow is every write from before it began.
	UpToNow Keeps = iota
	// UpToThen is every write up to an earlier revision, and no later one.
	UpToThen
	// Everything is for a switchover.
	Everything
)

// Rewind ends the cluster's history, and begins another.
type Rewind struct {
	Name  string
	Keeps Keeps
	// Start must not wait for the new history. The backups have the revision, and no fault has struck since.
	Start func(revision int64, voters []v1alpha1.MemberStatus)
	// InPlace is set if the cluster keeps its ID, so that nothing tells which history has acknowledged a write.
	InPlace bool
}

// Trial sets a scene in a cluster that has settled, which a storm would hardly bring about. Run says what went wrong.
type Trial struct {
	Name    string
	Promise Promise
	Run     func(ctx context.Context, voters []v1alpha1.MemberStatus) error
}

// Inspection looks at a cluster that has settled, while no client writes.
type Inspection struct {
	Promise Promise
	Check   func(context.Context) error
}

// Subject is a running cluster of three or more members.
type Subject struct {
	// Client's endpoints must follow the members.
	Client *clientv3.Client
	// Status must be about the latest spec, and must not be healthy while a change is yet to begin.
	Status  func(context.Context) (v1alpha1.EtcdClusterStatus, error)
	Faults  []Fault
	Changes []Change
	// Isolate keeps a member from raft, through restarts too. Restart starts a rolling restart.
	Isolate Fault
	Restart func()
	// Rewinds need an Inspection that waits for the backups to be current.
	Rewinds     []Rewind
	Trials      []Trial
	Inspections []Inspection
	// Opening is work that is under way from the start, such as an adoption. Its faults strike before the first settling.
	Opening struct {
		Name   string
		Faults []Fault
	}
}

func (s Subject) kinds() map[string]int {
	kinds := map[string]int{}
	for _, fault := range s.Faults {
		kinds[fault.Name] = 0
	}
	for _, change := range s.Changes {
		kinds[change.Name] = 0
	}
	for _, rewind := range s.Rewinds {
		kinds[rewind.Name] = 0
	}
	for _, trial := range s.Trials {
		kinds[trial.Name] = 0
	}
	return kinds
}
