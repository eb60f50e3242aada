// Package sim runs the real planner and the real turn-taking rules in a fake world full of faults, and
// checks what they do against that world's ground truth. A seed fixes a whole run.
package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/quorum"
)

// Policy is every decision that the fakes do not make themselves. Tests replace one at a time, to show
// that the simulator notices.
type Policy struct {
	Next      func(plan.Spec, plan.Observation) plan.Decision
	MayLeave  func(self *member.Report, peers []*member.Report) error
	MayChange func(order member.MembershipOrder, self *member.Report, peers []*member.Report) error
	// GrantItself is what an agent starts etcd with when its disk is empty. Nil makes it wait.
	GrantItself func(founding *plan.ClusterRecord, disk member.DiskID) *member.Grant
	// EndsDowngradeToAdd is whether the leader's agent ends a downgrade before it adds a learner.
	EndsDowngradeToAdd bool
}

// Product is the policy that Quorate ships.
func Product() Policy {
	return Policy{
		Next: plan.Next, MayLeave: quorum.MayLeave, MayChange: quorum.MayChange, EndsDowngradeToAdd: true,
		GrantItself: func(*plan.ClusterRecord, member.DiskID) *member.Grant { return nil },
	}
}

// Result is how a run went.
type Result struct {
	// Violation is nil if every check passed.
	Violation *Violation
	// Counts says how often each fault, step, reason and ending occurred.
	Counts map[string]int
	// Timeline has a line for everything of note that happened.
	Timeline []string
}

// Violation is a broken promise.
type Violation struct {
	Seed      uint64
	Invariant Invariant
	Detail    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("seed %d breaks %q: %s", v.Seed, v.Invariant, v.Detail)
}

// String is the timeline, followed by the violation if there is one.
func (r Result) String() string {
	text := strings.Join(r.Timeline, "\n")
	if r.Violation != nil {
		text += "\n" + r.Violation.Error()
	}
	return text
}

// stormLength is how long faults and spec changes go on. It outlasts a pod's grace period.
const stormLength = 8 * time.Minute

// Run simulates one cluster from its founding or adoption, through a storm of faults and spec changes, until it has
// been quiet for a while. Even seeds run on Kubernetes, and odd ones on hosts.
func Run(seed uint64, policy Policy) Result {
	w := newWorld(seed, policy)
	w.startStorm()
	if w.runUntil(stormLength, func() bool { return false }); w.result.Violation == nil {
		w.endStorm()
		w.mustSettle()
	}
	return w.result
}

// world is the ground truth.
type world struct {
	clock
	seed   uint64
	policy Policy
	result Result

	kubernetes   bool
	store        fakeStore
	nodes        []*fakeNode
	homes        []*fakeHome
	etcd         fakeEtcd
	coordinators [2]*fakeCoordinator
	storm        storm
	// lastID makes disks and runs distinct.
	lastID int
	// decision is the latest of any coordinator, and lastAct the time of the latest that had a step.
	decision plan.Decision
	lastAct  time.Duration
}

func newWorld(seed uint64, policy Policy) *world {
	w := &world{seed: seed, policy: policy, kubernetes: seed%2 == 0, result: Result{Counts: map[string]int{}}}
	w.rand = rand.New(rand.NewPCG(seed, 0))
	w.etcd.published = map[member.ID]int{}
	for _, zone := range zones {
		for range 1 + w.rand.IntN(3) {
			w.addNode(zone)
		}
	}
	w.store.spec = w.firstSpec()
	if w.oneIn(4) {
		w.startOldCluster(pick(w, 1, 3, 3), w.oneIn(2))
	}
	w.logf("kubernetes=%t, %d nodes, %s", w.kubernetes, len(w.nodes), w.store.spec)
	for i := range w.coordinators {
		w.coordinators[i] = &fakeCoordinator{world: w, name: fmt.Sprintf("coordinator %d", i+1)}
	}
	w.coordinators[0].start()
	return w
}

// runUntil takes events in order, and lets etcd and the platform react to each.
func (w *world) runUntil(end time.Duration, done func() bool) {
	for w.result.Violation == nil && !done() && w.advance(end) {
		w.runRaft()
		w.monitorVersions()
		for _, h := range w.homes {
			h.trackHealth()
			h.probe()
		}
	}
}

func (w *world) logf(format string, args ...any) {
	w.result.Timeline = append(w.result.Timeline, fmt.Sprintf("%8.3f  ", w.now.Seconds())+fmt.Sprintf(format, args...))
}

func (w *world) count(what string) { w.result.Counts[what]++ }

func (w *world) newID() int {
	w.lastID++
	return w.lastID
}
