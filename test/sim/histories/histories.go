// Package histories lets people loose on one backup store: they drill, apply stale manifests, roll disks back,
// restore and release. The catalog's real decisions are checked against where each state really came from. etcd and
// the store are fakes, and package sim has what happens inside one cluster. A seed fixes a whole run.
package histories

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Invariant names a promise.
type Invariant string

// The promises that a run checks.
const (
	RestoresExisted   Invariant = "whatever restores once existed"
	RecoversItsOwn    Invariant = "a cluster's latest point is the last that it stored, and never another's"
	CopiesSpareSource Invariant = "no cluster deletes or fences what another lineage has stored"
	DisprovedIsKept   Invariant = "what a rollback has left in the store is kept until a person releases it"
	NothingLeftBehind Invariant = "no cluster is founded beside newer backups unless a person asks for that, once"
	SuccessorsWait    Invariant = "no successor is founded beside a writer that is seen alive"
	SuccessorsFence   Invariant = "a successor fences every earlier epoch of its lineage"
	BacklogsArePassed Invariant = "no writer has etcd read a large backlog"
)

// Violation is a broken promise.
type Violation struct {
	Invariant Invariant
	Detail    string
}

// Result is how a run went.
type Result struct {
	// Violation is nil if every check passed.
	Violation *Violation
	// Counts says how often each event and outcome occurred.
	Counts   map[string]int
	Timeline []string
}

// String is the timeline, followed by the violation if there is one.
func (r Result) String() string {
	text := strings.Join(r.Timeline, "\n")
	if r.Violation != nil {
		text += fmt.Sprintf("\nthat breaks %q: %s", r.Violation.Invariant, r.Violation.Detail)
	}
	return text
}

const eventsInARun = 120

// world is the ground truth.
type world struct {
	rand     *rand.Rand
	now      time.Time
	result   Result
	store    fakeStore
	clusters []*fakeCluster
	// manifests are all that anyone has founded a cluster with. Any may be applied again.
	manifests []manifest
	// granted are the requests that a cluster has stored backups under.
	granted map[string]bool
	lastID  int
}

// Run simulates one store, from the founding of its first cluster.
func Run(seed uint64) Result {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), result: Result{Counts: map[string]int{}},
		store: newStore(), granted: map[string]bool{},
	}
	w.begin(&fakeCluster{name: "production"}, w.newToken(), member.Epoch{}, &state{first: 1, last: 1, bytes: 20_000})
	// Each run leaves some acts out, since one that is always there hides those that need calm around them.
	acts := w.routine()
	for _, act := range w.acts() {
		if w.oneIn(2) {
			acts = append(acts, act)
		}
	}
	for range eventsInARun {
		w.pass(pick(w, time.Second, 5*time.Second, 5*time.Second, time.Minute, time.Hour))
		act, c := pick(w, acts...), pick(w, w.clusters...)
		w.logf("%s: %s", c.name, act.name)
		w.count(act.name)
		if act.do(c); w.oneIn(10) { // A tired person does it twice.
			act.do(c)
		}
		if w.checkStore(); w.result.Violation != nil {
			break
		}
	}
	return w.result
}

// pass lets time go by, in which every writer that can shows that it is alive.
func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	for _, c := range w.clusters {
		c.beat()
	}
}

func (w *world) violate(invariant Invariant, format string, args ...any) {
	if w.result.Violation == nil {
		w.result.Violation = &Violation{invariant, fmt.Sprintf(format, args...)}
	}
}

func (w *world) logf(format string, args ...any) {
	w.result.Timeline = append(w.result.Timeline, w.now.Format("02 15:04:05  ")+fmt.Sprintf(format, args...))
}

func (w *world) count(what string) { w.result.Counts[what]++ }

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

func (w *world) newName(kind string) string {
	w.lastID++
	return fmt.Sprint(kind, "-", w.lastID)
}

func (w *world) newToken() member.Token { return member.Token(w.newName("token")) }

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }
