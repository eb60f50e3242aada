// Package sim runs the real coordinator, planner and lifecycle in a fake world full of faults, and checks
// what they do against that world's ground truth. It fakes etcd, disks, the backup store, the network and the
// platform, in files that are named so. A seed fixes a whole run.
package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Options vary a run.
type Options struct {
	// Calm tells one story, with no long delays and no storm.
	Calm Story
	// OnDecision sees each decision that differs from the one before.
	OnDecision func(coordinate.Outcome)
}

// Story is what happens in a calm run.
type Story string

// The stories.
const (
	Moves    Story = "Moves"    // members are replaced, and must keep the spare vote
	Slowness Story = "Slowness" // one member is slow, and then flaps
	Reboots  Story = "Reboots"  // seven members with the longest drain delay all get SIGTERM
	Sites    Story = "Sites"    // not calm: two sites are switched over and failed over, in a storm of their own
	CutLink  Story = "CutLink"  // raft between two followers is cut where no probe sees it, and the leader gets SIGTERM
)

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
// been quiet for a while. Half of the seeds run on Kubernetes, a quarter on dedicated hosts, and a quarter as
// `quorate up` does.
func Run(seed uint64, options Options) Result {
	if options.Calm == Sites {
		return runSites(seed, options)
	}
	w := newWorld(seed, options)
	defer w.coordinators[0].kill()
	defer w.coordinators[1].kill()
	if options.Calm != "" {
		map[Story]func(){Moves: w.moveCalmly, Slowness: w.slowCalmly, Reboots: w.rebootCalmly, CutLink: w.cutCalmly}[options.Calm]()
		return *w.result
	}
	w.startStorm()
	if w.runUntil(stormLength, func() bool { return false }); w.result.Violation == nil {
		w.endStorm()
		w.mustSettle()
	}
	return *w.result
}

// moveCalmly replaces a member of a cluster of three, and then another.
func (w *world) moveCalmly() {
	for moves := range 3 {
		if moves > 0 {
			w.observe = w.checkSpareVote
		}
		w.settleCalmly()
		if h := pick(w, w.homes...); w.dedicated {
			w.listMachines(h.name)
		} else {
			h.replace()
		}
	}
}

func (w *world) rebootCalmly() {
	w.settleCalmly()
	w.observe = func() {
		if h := w.homesThat(func(h *fakeHome) bool { return h.reached.errand == lifecycle.LastCall }); len(h) > 0 {
			w.violate(RebootsTakeTurns, "%s has had no turn in %s", h[0].name, w.since(h[0].terminatedAt))
		}
	}
	everywhere((*fakeHome).sigterm)(w.homes[0])
	w.settleCalmly()
}

func (w *world) settleCalmly() {
	began := w.now
	w.runUntil(began+settleLimit, func() bool {
		return w.decision.Verdict == plan.Settled && w.since(max(began, w.lastAct)) > 10*time.Second
	})
	if w.decision.Verdict != plan.Settled {
		w.violate(Settles, "%s", w.decision)
	}
}

// world is the ground truth.
type world struct {
	*clock
	// pair is nil unless the cluster is one of two sites, and site then says which.
	pair *pair
	site int
	// wiped is set once one of its disks has been.
	wiped   bool
	seed    uint64
	options Options
	result  *Result
	// observe runs after every event of a calm run.
	observe func()

	kubernetes, dedicated bool
	store                 fakeStore
	backups               fakeBackups
	fences                fakeFences
	fencedAt              map[member.Token]time.Duration
	nodes                 []*fakeNode
	// homes are those that exist, and oldHomes all that an adopted cluster had.
	homes, oldHomes []*fakeHome
	// etcd is the one of the groups that the record names.
	etcd   *fakeEtcd
	groups []*fakeEtcd
	// clients is how many connections a gate has, and requests how many epochs people may yet get.
	clients, requests int
	leadersReport     *member.Report
	coordinators      [2]*coordinator
	storm             storm
	usersChangedAt    time.Duration
	// lastID makes disks and runs distinct.
	lastID int
	// decision is the latest of any coordinator. lastAct is when a step was last tried, and lastDone taken.
	decision          plan.Decision
	lastAct, lastDone time.Duration
}

func newWorld(seed uint64, options Options) *world {
	w := emptyWorld(seed, options, &clock{rand: rand.New(rand.NewPCG(seed, 0))}, seed)
	if spec := &w.store.spec; options.Calm != "" {
		spec.Replicas, spec.Zones, spec.Pinned, spec.MajorityZone = 3, zones, false, ""
		if options.Calm == Reboots {
			spec.Replicas, spec.template.lingers = 7, true
			for _, zone := range zones {
				w.addNode(zone)
			}
		}
	} else if w.oneIn(4) {
		w.startOldCluster(pick(w, 1, 3, 3), w.oneIn(2))
	} else if w.oneIn(6) {
		w.seedFromBackup()
	}
	w.boot()
	return w
}

// emptyWorld has nodes and a spec. The number chooses its platform.
func emptyWorld(seed uint64, options Options, clock *clock, platform uint64) *world {
	w := &world{
		clock: clock, seed: seed, options: options, kubernetes: platform%2 == 0, dedicated: platform%4 == 1,
		result: &Result{Counts: map[string]int{}}, fences: fakeFences{}, fencedAt: map[member.Token]time.Duration{},
	}
	w.etcd, w.clients = w.newGroup(""), w.rand.IntN(4)
	for _, zone := range zones {
		for range 1 + w.rand.IntN(3) {
			w.addNode(zone)
		}
	}
	w.store.spec = w.firstSpec()
	return w
}

func (w *world) boot() {
	if w.dedicated {
		w.listMachines("")
	}
	w.logf("kubernetes=%t, dedicated=%t, %d nodes, %s", w.kubernetes, w.dedicated, len(w.nodes), w.store.spec)
	for i := range w.coordinators {
		w.coordinators[i] = &coordinator{world: w, name: fmt.Sprintf("coordinator %d", i+1)}
	}
	w.coordinators[0].start()
	w.tick()
}

func (w *world) tick() {
	for _, h := range w.homes {
		h.tick()
	}
	w.after(lifecycle.CheckPeriod, w.tick)
}

// runUntil takes events in order, and lets etcd and the platform react to each.
func (w *world) runUntil(end time.Duration, done func() bool) {
	for w.result.Violation == nil && !done() && w.advance(end) {
		w.react()
	}
}

func (w *world) react() {
	for _, group := range w.groups {
		group.elect()
		group.monitorVersions()
	}
	for _, h := range w.homes {
		h.replicate()
	}
	for _, h := range w.homes {
		h.trackHealth()
		h.passOnNews()
		h.probe()
	}
	if w.observe != nil {
		w.observe()
	}
}

func (w *world) logf(format string, args ...any) {
	if w.pair != nil {
		format = siteNames[w.site] + ": " + format
	}
	w.result.Timeline = append(w.result.Timeline, fmt.Sprintf("%8.3f  ", w.now.Seconds())+fmt.Sprintf(format, args...))
}

func (w *world) count(what string) { w.result.Counts[what]++ }

func (w *world) newID() int {
	w.lastID++
	return w.lastID
}
