package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/fleet"
	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// fakeCluster has the real planner, and forecast's world in which a step succeeds. A member that it restarts or
// defragments is away for a while, and on a bad template for good.
type fakeCluster struct {
	want      plan.Spec
	seen      plan.Observation
	decision  plan.Decision
	bad       bool
	refuses   bool
	awake     bool
	away      plan.Chore
	backAt    time.Time
	afterward plan.Observation
	restarts  int
}

type fakeFleet struct {
	*testing.T
	limits   fleet.Limits
	fleet    *fleet.Fleet[int]
	clusters []*fakeCluster
	rand     *rand.Rand
	now      time.Time
	// most has the highest counts that were seen.
	most fleet.Limits
}

func newFleet(t *testing.T, size int) *fakeFleet {
	f := &fakeFleet{T: t, limits: fleet.DefaultLimits, rand: rand.New(rand.NewPCG(1, 2)), now: time.Date(2030, 3, 1, 0, 0, 0, 0, time.UTC)}
	want, founded := plan.Spec{Prefix: "m", Replicas: 3, Runs: member.Template{RestartedAt: "first"}}, plan.Observation{}
	for step := plan.Next(want, founded).Step; step != nil; step = plan.Next(want, founded).Step {
		founded = forecast.Apply(founded, step)
	}
	for range size {
		c := &fakeCluster{want: want, seen: founded}
		c.edit(func(i int, home *plan.Home) {
			home.Node, home.Report.Template = fmt.Sprint("node-", i, "-", f.rand.IntN(4)), want.Runs.Digest()
		})
		f.clusters = append(f.clusters, c)
	}
	f.restartOperator()
	return f
}

func (c *fakeCluster) edit(change func(int, *plan.Home)) {
	c.seen.Homes, c.awake = slices.Clone(c.seen.Homes), true
	for i := range c.seen.Homes {
		c.seen.Homes[i].Report = new(*c.seen.Homes[i].Report)
		change(i, &c.seen.Homes[i])
	}
}

func (c *fakeCluster) apply(template string, bad bool) {
	c.want.Runs.RestartedAt, c.bad = template, bad
	c.edit(func(_ int, home *plan.Home) {
		if home.Drift = plan.Current; home.Report.Template != c.want.Runs.Digest() {
			home.Drift = plan.NeedsRestart
		}
	})
}

func (c *fakeCluster) down() bool {
	return slices.ContainsFunc(c.seen.Reports(), func(r *member.Report) bool { return r.State == member.Failed })
}

func (f *fakeFleet) restartOperator() {
	f.fleet = fleet.New[int](f.limits)
	for key, c := range f.clusters {
		_, _ = f.fleet.Decide(key, c.want, c.seen, true, f.now)
		c.awake = true
	}
}

// run passes over a cluster only when it has news or has been woken, and so finds one that is left waiting.
func (f *fakeFleet) run(limit time.Duration) {
	for end := f.now.Add(limit); f.now.Before(end); f.now = f.now.Add(time.Second) {
		busy := false
		for _, key := range f.rand.Perm(len(f.clusters)) {
			c := f.clusters[key]
			if c.away.Kind != "" && !f.now.Before(c.backAt) {
				c.seen, c.away, c.awake = c.afterward, plan.Chore{}, true
			}
			if busy = busy || c.awake || c.away.Kind != ""; c.awake {
				f.pass(key, c)
			}
		}
		if f.measure(); !busy {
			return
		}
	}
}

func (f *fakeFleet) pass(key int, c *fakeCluster) {
	var woken []int
	c.decision, woken = f.fleet.Decide(key, c.want, c.seen, false, f.now)
	for _, other := range woken {
		f.clusters[other].awake = true
	}
	if c.awake = c.decision.Step != nil; !c.awake || c.refuses || c.away.Kind != "" {
		return
	}
	before := c.seen
	c.seen = forecast.Apply(c.seen, c.decision.Step)
	var away plan.Chore
	switch step := c.decision.Step.(type) {
	case plan.Restart:
		c.restarts, away = c.restarts+1, plan.Chore{Kind: plan.Rollout, Member: step.Name}
		c.edit(func(_ int, home *plan.Home) {
			if home.Name == step.Name {
				if home.Report.Template = c.want.Runs.Digest(); c.bad {
					home.Report.State, home.Report.Fault, home.Report.Running = member.Failed, member.Rejected, false
				}
			}
		})
	case plan.Defragment:
		away = plan.Chore{Kind: plan.Defragmenting, Member: step.Name}
	default:
		return
	}
	if home, _ := before.Home(away.Member); !home.Report.Healthy() {
		return
	}
	c.afterward, c.seen, c.backAt = c.seen, before, f.now.Add(time.Duration(1+f.rand.IntN(5))*time.Second)
	c.edit(func(_ int, home *plan.Home) {
		if home.Name == away.Member {
			home.Report.State, home.Report.Defragmenting, away.Node = member.Draining, away.Kind == plan.Defragmenting, home.Node
		}
	})
	c.away = away
}

// measure goes by the clusters themselves, and not by the fleet's own sums.
func (f *fakeFleet) measure() {
	var now fleet.Limits
	onNode := map[plan.Chore]int{}
	for _, c := range f.clusters {
		outdated := slices.DeleteFunc(slices.Clone(c.seen.Homes), func(home plan.Home) bool { return home.Drift == plan.Current })
		switch {
		case c.down():
			now.Failures++
		case c.away.Kind == plan.Rollout || len(outdated)%3 != 0:
			now.Rollouts++
		case c.away.Kind == plan.Defragmenting:
			now.Defragmentations++
		}
		at := plan.Chore{Kind: c.away.Kind, Node: c.away.Node}
		if onNode[at]++; at.Kind == plan.Rollout {
			f.most.RestartsPerNode = max(f.most.RestartsPerNode, onNode[at])
		} else if at.Kind == plan.Defragmenting {
			f.most.DefragmentationsPerNode = max(f.most.DefragmentationsPerNode, onNode[at])
		}
	}
	f.most.Rollouts, f.most.Failures = max(f.most.Rollouts, now.Rollouts), max(f.most.Failures, now.Failures)
	f.most.Defragmentations = max(f.most.Defragmentations, now.Defragmentations)
}

func (f *fakeFleet) count(match func(*fakeCluster) bool) int {
	return len(slices.DeleteFunc(slices.Clone(f.clusters), func(c *fakeCluster) bool { return !match(c) }))
}

func (f *fakeFleet) mustSettle(clusters []*fakeCluster) {
	f.Helper()
	f.run(24 * time.Hour)
	if i := slices.IndexFunc(clusters, func(c *fakeCluster) bool { return c.decision.Verdict != plan.Settled }); i >= 0 {
		f.Fatalf("a cluster is left with %s", clusters[i].decision)
	}
}

func TestAnEditOfAThousandClustersUsesTheLimitsAndNeverPassesThem(t *testing.T) {
	f := newFleet(t, 1000)
	for _, c := range f.clusters {
		c.apply("second", false)
	}
	for range 5 {
		f.run(2 * time.Minute)
		f.restartOperator()
	}
	f.mustSettle(f.clusters)
	if want := (fleet.Limits{Rollouts: f.limits.Rollouts, RestartsPerNode: f.limits.RestartsPerNode}); f.most.Rollouts > want.Rollouts || f.most.Rollouts < want.Rollouts/2 || f.most.RestartsPerNode != want.RestartsPerNode {
		t.Errorf("the most at once were %+v, and the limits are %+v", f.most, want)
	}
	if others := f.count(func(c *fakeCluster) bool { return c.restarts != 3 }); others > 0 {
		t.Errorf("%d clusters have not had three restarts", others)
	}
}

func TestABadEditStopsAtTheBudgetAndOnlyHealingAndRevertsGoOn(t *testing.T) {
	f := newFleet(t, 1000)
	reverted, sick := f.clusters[0], f.clusters[1]
	reverted.apply("tried", false)
	f.mustSettle(f.clusters)
	for _, c := range f.clusters[2:] {
		c.apply("bad", true)
	}
	f.run(time.Hour)
	waiting := func(c *fakeCluster) bool {
		return c.decision.Reason == plan.ReasonQueued && strings.Contains(c.decision.Message, "--max-failed-rollouts")
	}
	for _, c := range f.clusters {
		c.awake = true
	}
	if f.run(time.Hour); f.most.Failures != f.limits.Failures || f.count(waiting) != 998-f.limits.Failures {
		t.Fatalf("%d clusters lost a member, and %d say that they wait for that", f.most.Failures, f.count(waiting))
	}

	reverted.apply("first", false)
	sick.apply("cure", false)
	sick.edit(func(i int, home *plan.Home) {
		if i == 2 {
			home.Report.State, home.Report.Fault, home.Report.Running = member.Failed, member.Crashed, false
		}
	})
	if f.mustSettle(f.clusters[:1]); sick.down() {
		t.Errorf("a member that is down waits: %s", sick.decision)
	}
	f.restartOperator()
	if f.run(time.Hour); f.count((*fakeCluster).down) != f.limits.Failures {
		t.Fatalf("after the operator restarted, %d clusters have lost a member", f.count((*fakeCluster).down))
	}
	for _, c := range f.clusters[2:] {
		c.apply("first", false)
	}
	f.mustSettle(f.clusters)
}

func TestDefragmentationsKeepToTheirLimits(t *testing.T) {
	f := newFleet(t, 200)
	for _, c := range f.clusters {
		c.want.Defragmentation.MinFree = 1
		c.edit(func(_ int, home *plan.Home) {
			r := home.Report
			r.DBSize, r.DBSizeInUse, r.Quota, r.DiskFree, r.CheckedAt = 1<<30, 1<<20, 8<<30, 1<<40, f.now
		})
	}
	f.mustSettle(f.clusters)
	if f.most.Defragmentations != f.limits.Defragmentations || f.most.DefragmentationsPerNode != f.limits.DefragmentationsPerNode {
		t.Errorf("the most at once were %+v", f.most)
	}
	if left := f.count(func(c *fakeCluster) bool { return c.seen.Homes[0].Report.DBSize == 1<<30 }); left > 0 {
		t.Errorf("%d clusters were never defragmented", left)
	}
}

func TestClustersWhoseStepsAreRefusedOrThatArePausedHoldUpNoOther(t *testing.T) {
	f := newFleet(t, 40)
	for _, c := range f.clusters[:12] {
		c.apply("second", false)
	}
	f.run(8 * time.Second)
	for _, c := range f.clusters[:12] {
		c.want.Paused, c.awake = true, true
	}
	for _, c := range f.clusters[12:20] {
		c.refuses = true
		c.apply("second", false)
	}
	f.run(time.Minute)
	for _, c := range f.clusters[20:] {
		c.apply("second", false)
	}
	if f.run(time.Hour); f.count(func(c *fakeCluster) bool { return c.decision.Verdict == plan.Settled }) < 20 {
		t.Errorf("the last is left with %s", f.clusters[39].decision)
	}
}

func TestABadEditThatIsTakenBackOneByOneCostsNoMoreMembers(t *testing.T) {
	f := newFleet(t, 100)
	for _, c := range f.clusters {
		c.apply("bad", true)
	}
	f.run(time.Hour)
	left := slices.Clone(f.clusters)
	slices.SortStableFunc(left, func(a, b *fakeCluster) int { return b.restarts - a.restarts })
	for _, c := range left[:99] {
		c.apply("first", false)
		f.run(3 * time.Second)
	}
	if touched := f.count(func(c *fakeCluster) bool { return c.restarts > 0 }); touched != f.limits.Failures {
		t.Fatalf("%d clusters have had a restart", touched)
	}
	fresh, waiting := left[50], left[99]
	fresh.apply("second", false)
	waiting.bad, waiting.awake = false, true
	if f.mustSettle(left[:99]); !strings.Contains(waiting.decision.Message, "for 10 minutes after their repair") {
		t.Errorf("the cluster that keeps the edit has %s", waiting.decision)
	}
	f.now, waiting.awake = f.now.Add(10*time.Minute), true
	f.mustSettle(f.clusters)
}

// hide is an operator that fails to reach the matching members. Their pods are as ready as they were.
func (c *fakeCluster) hide(match func(plan.Home) bool) {
	c.edit(func(_ int, home *plan.Home) {
		if match(*home) {
			home.Ready, home.Report = home.Report.Healthy(), nil
		}
	})
}

func TestMembersThatAreOnlyOutOfSightDoNotGetABadEdit(t *testing.T) {
	for name, hidden := range map[string]func(plan.Home) bool{
		"one of each cluster": func(home plan.Home) bool { return home.Name == "m-2" },
		"the failed ones":     func(home plan.Home) bool { return !home.Report.Healthy() },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 100)
			for _, c := range f.clusters {
				c.apply("bad", true)
			}
			f.run(time.Hour)
			for _, c := range f.clusters {
				c.hide(hidden)
			}
			f.restartOperator()
			for key, c := range f.clusters {
				if decision, _ := f.fleet.Decide(key, c.want, c.seen, false, f.now); decision.Step != nil {
					t.Fatalf("with the budget spent, cluster %d has %s", key, decision)
				} else if c.restarts == 0 && decision.Reason != plan.ReasonQueued {
					t.Fatalf("cluster %d does not say that it waits: %s", key, decision)
				}
			}
		})
	}
}

func TestMembersThatAreOnlyOutOfSightAreUpdatedWithinTheLimits(t *testing.T) {
	f, restarted := newFleet(t, 100), 0
	for key, c := range f.clusters {
		c.apply("second", false)
		c.hide(func(home plan.Home) bool { return home.Name == "m-2" })
		if decision, _ := f.fleet.Decide(key, c.want, c.seen, false, f.now); decision.Reason == plan.ReasonOutdatedSick {
			restarted++
		}
	}
	if restarted != f.limits.Failures {
		t.Errorf("%d members are restarted at once, on a template that has yet to serve", restarted)
	}
}

func TestAMemberWhoseUpdateWaitsHoldsUpNoHealing(t *testing.T) {
	f := newFleet(t, 1)
	c := f.clusters[0]
	c.apply("second", false)
	c.hide(func(home plan.Home) bool { return home.Name == "m-2" })
	c.want.HealAfter, c.seen.Homes[2].DownFor = time.Minute, time.Hour
	if decision, _ := f.fleet.Decide(0, c.want, c.seen, true, f.now); decision.Verdict != plan.Act || decision.Reason != plan.ReasonHealing {
		t.Errorf("the cluster has %s", decision)
	}
}

func TestARestartKeepsItsPlaceWhileWhatIsSeenOfItLags(t *testing.T) {
	for name, lag := range map[string]func(*plan.Home){
		"the old report beside the new pod": func(home *plan.Home) { home.Drift, home.Ready = plan.Current, false },
		"the old pod with no report":        func(home *plan.Home) { home.Report, home.Ready = nil, true },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 20)
			var begun []int
			for key, c := range f.clusters {
				c.apply("bad", true)
				decision, _ := f.fleet.Decide(key, c.want, c.seen, false, f.now)
				if decision.Step == nil {
					continue
				}
				begun = append(begun, key)
				c.edit(func(_ int, home *plan.Home) {
					if home.Name == decision.Chore.Member {
						lag(home)
					}
				})
				_, _ = f.fleet.Decide(key, c.want, c.seen, false, f.now)
			}
			if len(begun) != f.limits.Failures {
				t.Errorf("the clusters %v have begun", begun)
			}
		})
	}
}
