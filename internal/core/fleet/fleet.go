// Package fleet decides which of one operator's clusters may take a healthy member out of service now. It has no clock,
// and nothing that it remembers is needed for any cluster's safety.
package fleet

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Limits are each zero for none.
type Limits struct {
	// Rollouts counts clusters, and the others members.
	Rollouts, RestartsPerNode                 int
	Defragmentations, DefragmentationsPerNode int
	// Failures is how many rollouts may leave a member down before no other begins.
	Failures int
}

// DefaultLimits keep the loss of a node, in the middle of a change to every cluster, from costing many their quorum.
var DefaultLimits = Limits{Rollouts: 10, RestartsPerNode: 2, Defragmentations: 5, DefragmentationsPerNode: 1, Failures: 3}

// patience is how long a cluster keeps its place with a step that is refused again and again, or with none to take.
const patience = 2 * time.Minute

// cooling is how long a failure still counts, once it is over, against clusters that have wanted their template since
// before. A bad edit is taken back cluster by cluster, and those that still have it must not take the freed places.
const cooling = 10 * time.Minute

// Fleet is not safe for concurrent use.
type Fleet[Key comparable] struct {
	limits Limits
	// clusters has those that have had a chore or want one, busy those that count against a limit, and queue those that wait.
	clusters map[Key]*cluster
	busy     map[Key]*cluster
	queue    []Key
	// mended has when each recent failure ended.
	mended []time.Time
}

type cluster struct {
	plan.Burden
	// last is the chore that was last allowed, since when, and allowed whether it is still being asked for.
	last    plan.Chore
	since   time.Time
	allowed bool
	// wants has the chores that it waits for.
	wants map[plan.ChoreKind]plan.Chore
	// before is the template that it had when its last rollout began, and reverts is set while it wants that again.
	before  member.Digest
	reverts bool
	// wanted is its template, since when.
	wanted      member.Digest
	wantedSince time.Time
	// restingSince is when it last took a step of its rollout, or had a member out.
	restingSince time.Time
}

// New returns a fleet with no clusters.
func New[Key comparable](limits Limits) *Fleet[Key] {
	return &Fleet[Key]{limits: limits, clusters: map[Key]*cluster{}, busy: map[Key]*cluster{}}
}

// Decide is plan.Next within the limits. It also returns the clusters that have waited, and may now go on. While
// blind is set, some clusters have yet to be seen, and so no chore begins.
func (f *Fleet[Key]) Decide(key Key, want plan.Spec, seen plan.Observation, blind bool, now time.Time) (plan.Decision, []Key) {
	c := cmp.Or(f.clusters[key], &cluster{})
	before := c.weight()
	c.observe(want, seen, now)
	f.cool(before.failed && !c.Failed, now)
	decision, wants := plan.Next(want, seen), map[plan.ChoreKind]plan.Chore{}
	for c.allowed = false; decision.Chore.Kind != "" && !c.allowed; {
		why := f.refusal(key, c, decision.Chore, blind, now)
		if why == "" {
			c.allow(decision.Chore, seen, now)
			break
		}
		wants[decision.Chore.Kind], seen.Queued = decision.Chore, with(seen.Queued, decision.Chore.Kind, why)
		decision = plan.Next(want, seen)
	}
	c.wants, decision.Queued = wants, seen.Queued
	f.file(key, c)
	if len(f.queue) == 0 || reflect.DeepEqual(before, c.weight()) {
		return decision, nil
	}
	return decision, f.next()
}

func with(queued map[plan.ChoreKind]string, kind plan.ChoreKind, why string) map[plan.ChoreKind]string {
	more := map[plan.ChoreKind]string{kind: why}
	maps.Copy(more, queued)
	return more
}

// Forget drops a cluster that has been deleted, and returns those that may go on in its place.
func (f *Fleet[Key]) Forget(key Key, now time.Time) []Key {
	if f.clusters[key] == nil {
		return nil
	}
	f.cool(f.clusters[key].Failed, now)
	f.file(key, &cluster{})
	return f.next()
}

func (f *Fleet[Key]) cool(mended bool, now time.Time) {
	if f.mended = slices.DeleteFunc(f.mended, func(at time.Time) bool { return now.Sub(at) > cooling }); mended {
		f.mended = append(f.mended, now)
	}
}

// Counts says how many clusters roll, have failed, and wait.
func (f *Fleet[Key]) Counts() (rolling, failed, waiting int) {
	load := f.load(nil)
	return load.rollouts, load.failed, len(f.queue)
}

func (c *cluster) observe(want plan.Spec, seen plan.Observation, now time.Time) {
	c.Burden = plan.BurdenOf(want, seen, c.last, now.Sub(c.since))
	if len(c.Out) > 0 || !c.Rolling || c.restingSince.IsZero() {
		c.restingSince = now
	}
	// One that waits for something else, such as room for a smaller quota, gives its place up.
	c.Rolling = c.Rolling && (len(c.wants) > 0 || now.Sub(c.restingSince) < patience)
	if !c.allowed && len(c.Out) == 0 && !c.Failed {
		c.last = plan.Chore{}
	}
	if wanted := want.Runs.Digest(); wanted != c.wanted {
		c.wanted, c.wantedSince = wanted, now
	}
	c.reverts = c.before != "" && c.before == c.wanted
}

func (c *cluster) allow(chore plan.Chore, seen plan.Observation, now time.Time) {
	if chore != c.last {
		c.last, c.since, c.restingSince = chore, now, now
	}
	if home, _ := seen.Home(chore.Member); chore.Kind == plan.Rollout && !c.Proven && home.Report != nil && !c.reverts {
		c.before = home.Report.Template
	}
	c.allowed = true
}

// weight is what a cluster counts for.
type weight struct {
	out                            []plan.Chore
	rolls, unproven, failed, waits bool
}

func (c *cluster) weight() weight {
	w := weight{out: c.Out, rolls: c.Rolling, failed: c.Failed, waits: len(c.wants) > 0}
	if c.allowed && !slices.Contains(c.Out, c.last) {
		w.out = append(slices.Clone(c.Out), c.last)
	}
	w.rolls = w.rolls || c.allowed && c.last.Kind == plan.Rollout
	w.unproven = w.rolls && !c.Proven && !c.reverts
	return w
}

func (f *Fleet[Key]) file(key Key, c *cluster) {
	w := c.weight()
	if delete(f.busy, key); len(w.out) > 0 || w.rolls || w.failed {
		f.busy[key] = c
	}
	if i := slices.Index(f.queue, key); w.waits && i < 0 {
		f.queue = append(f.queue, key)
	} else if !w.waits && i >= 0 {
		f.queue = slices.Delete(f.queue, i, i+1)
	}
	if f.clusters[key] = c; f.busy[key] == nil && !w.waits && c.before == "" && c.last.Kind == "" {
		delete(f.clusters, key)
	}
}
