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
	NoLeak       Promise = "no process or descriptor leaks"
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

// Rewind is a person who begins a new epoch. Every write up to the revision must outlive it.
type Rewind struct {
	Name string
	// Start must not wait for it. The backups have the revision, and no fault has struck since.
	Start func(revision int64, voters []v1alpha1.MemberStatus)
	// Exact is set if it is given an earlier revision than the latest, and no later write may be left.
	Exact bool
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
	Inspections []Inspection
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
	return kinds
}
