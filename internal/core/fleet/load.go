package fleet

import (
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/plan"
)

// load is the sum of some clusters' weights.
type load struct {
	rollouts, unproven, failed, defragmentations int
	onNode                                       map[plan.Chore]int
	mended                                       []time.Time
}

// load leaves one cluster out, which may be nil.
func (f *Fleet[Key]) load(but *cluster) *load {
	sum := &load{onNode: map[plan.Chore]int{}, mended: f.mended}
	for _, c := range f.busy {
		if c != but {
			sum.add(c.weight())
		}
	}
	return sum
}

func count(counter *int, counts bool) {
	if counts {
		*counter++
	}
}

func (l *load) add(w weight) {
	count(&l.rollouts, w.rolls)
	count(&l.unproven, w.unproven)
	count(&l.failed, w.failed)
	for _, chore := range w.out {
		count(&l.defragmentations, chore.Kind == plan.Defragmenting && chore.Member != "")
		l.onNode[plan.Chore{Kind: chore.Kind, Node: chore.Node}]++
	}
}

func reached(count, limit int) bool { return limit > 0 && count >= limit }

// refusal names no count that changes, so that a thousand statuses are not written again at each step of another.
func (l *load) refusal(limits Limits, c *cluster, chore plan.Chore) string {
	onNode := l.onNode[plan.Chore{Kind: chore.Kind, Node: chore.Node}]
	switch rollout := chore.Kind == plan.Rollout; {
	case reached(l.failed, limits.Failures) && !c.reverts && (!rollout || !c.Rolling):
		return fmt.Sprintf("rollouts have left members of %d other clusters down, which is the operator's --max-failed-rollouts; repair or revert those that `quorate status -A` shows", limits.Failures)
	case rollout:
		return l.rolloutRefusal(limits, c, chore.Node != "" && reached(onNode, limits.RestartsPerNode))
	case reached(l.defragmentations, limits.Defragmentations) || chore.Node != "" && reached(onNode, limits.DefragmentationsPerNode):
		return "other clusters are defragmented first, within the operator's limits"
	}
	return ""
}

func (l *load) rolloutRefusal(limits Limits, c *cluster, nodeIsBusy bool) string {
	mayFail, failed := !c.Proven && !c.reverts, l.failed
	for _, at := range l.mended {
		count(&failed, !at.Before(c.wantedSince))
	}
	switch {
	case mayFail && !c.Rolling && reached(failed, limits.Failures):
		return fmt.Sprintf("rollouts that failed in other clusters count against the operator's --max-failed-rollouts for %.0f minutes after their repair; if this cluster has the same edit, revert it now", cooling.Minutes())
	// A rollout that has yet to bring a member back may fail, so no more of those run than the budget has left.
	case !c.Rolling && reached(l.rollouts, limits.Rollouts), mayFail && reached(failed+l.unproven, limits.Failures), nodeIsBusy:
		return "other clusters are updated first, within the operator's limits"
	}
	return ""
}

func (f *Fleet[Key]) refusal(key Key, c *cluster, chore plan.Chore, blind bool, now time.Time) string {
	switch {
	case blind:
		return "the operator has just started, and has yet to see every cluster"
	case chore == c.last && now.Sub(c.since) > patience && len(f.queue) > 0 && !slices.Contains(f.queue, key):
		c.Rolling = false
		return "its step has been refused for a while, so other clusters go first"
	}
	return f.load(c).refusal(f.limits, c, chore)
}

// next lists the first that would be allowed, in the order in which they came.
func (f *Fleet[Key]) next() (keys []Key) {
	sum := f.load(nil)
	for _, key := range f.queue {
		c := f.clusters[key]
		for _, kind := range []plan.ChoreKind{plan.Rollout, plan.Defragmenting} {
			if chore, wants := c.wants[kind]; wants && sum.refusal(f.limits, c, chore) == "" {
				begins := kind == plan.Rollout && !c.Rolling
				sum.add(weight{out: []plan.Chore{chore}, rolls: begins, unproven: begins && !c.Proven && !c.reverts})
				keys = append(keys, key)
				break
			}
		}
	}
	return keys
}
