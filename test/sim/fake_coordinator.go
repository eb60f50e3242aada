package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// longestDelay bounds how late a read or an order can be.
const longestDelay = 30 * time.Second

// fakeCoordinator is the loop of package coordinate, with each read and each call an event of its own.
type fakeCoordinator struct {
	*world
	name string
	// life is zero while it does not run.
	life      int
	apiSide   int
	downSince map[member.Name]time.Duration
	said      string
}

// survey is one pass's reads.
type survey struct {
	startedAt time.Duration
	spec      fakeSpec
	seen      plan.Observation
	homes     []*fakeHome
	template  fakeTemplate
}

func (s *survey) home(name member.Name) *fakeHome {
	return s.homes[slices.IndexFunc(s.homes, func(h *fakeHome) bool { return h.name == name })]
}

func (s *survey) fence() member.Fence {
	fence := member.Fence{Generation: s.spec.generation}
	for _, home := range s.seen.Homes {
		if home.Report != nil {
			fence.Term = max(fence.Term, home.Report.Term)
		}
	}
	return fence
}

func (c *fakeCoordinator) start() {
	c.life, c.downSince = c.newID(), nil
	c.later(c.within(time.Second), c.pass)
}

func (c *fakeCoordinator) later(delay time.Duration, run func()) {
	life := c.life
	c.after(delay, func() {
		if c.life == life {
			run()
		}
	})
}

func (c *fakeCoordinator) latency() time.Duration {
	if c.storm.slow > 0 && c.oneIn(4) {
		return c.usually(4*time.Second, longestDelay)
	}
	return c.within(100 * time.Millisecond)
}

// together makes calls at once, each of which lands at its own time, and goes on after the slowest.
func (c *fakeCoordinator) together(calls int, call func(int), then func()) {
	var slowest time.Duration
	for i := range calls {
		delay := c.latency()
		slowest = max(slowest, delay)
		c.after(delay, func() { call(i) })
	}
	c.later(slowest, then)
}

func (c *fakeCoordinator) pass() {
	s := &survey{startedAt: c.now, spec: c.store.spec}
	var running []fakeTemplate
	reads := []func(){
		func() { s.seen.Founding, s.seen.Rotation = c.store.founding, c.store.authority.rotation() },
		func() {
			s.homes, s.seen.NextOrdinal = c.homesThat(func(h *fakeHome) bool { return !h.old }), c.store.nextOrdinal
			for _, h := range s.homes {
				s.seen.Homes, running = append(s.seen.Homes, h.describe(s.spec)), append(running, h.template)
			}
		},
	}
	c.together(len(reads), func(i int) { reads[i]() }, func() {
		s.template = c.templateUnder(s.spec, s.seen.Founding)
		for i := range running {
			s.seen.Homes[i].Drift = drift(running[i], s.template)
		}
		c.together(len(s.homes), func(i int) { c.readReport(&s.seen.Homes[i], s.homes[i], s.template) }, func() { c.decide(s) })
	})
}

func (c *fakeCoordinator) readReport(home *plan.Home, h *fakeHome, wanted fakeTemplate) {
	home.Report = h.report(c.apiSide)
	switch {
	case c.kubernetes:
	case home.Report == nil: // A host's run and template are known only through its agent.
		home.Instance, home.Drift = "", plan.NeedsRestart
	case home.Report.State == member.Waiting:
		home.Drift = plan.Current
	default:
		home.Instance, home.Drift = home.Report.Run, drift(h.template, wanted)
	}
}

func (c *fakeCoordinator) timeOutages(seen plan.Observation) {
	previous := c.downSince
	c.downSince = map[member.Name]time.Duration{}
	if !slices.ContainsFunc(seen.Reports(), tellsOfQuorum) {
		return
	}
	for i, home := range seen.Homes {
		if !home.Report.Healthy() {
			since, known := previous[home.Name]
			if !known {
				since = c.now
			}
			c.downSince[home.Name], seen.Homes[i].DownFor = since, c.since(since)
		}
	}
}

func tellsOfQuorum(r *member.Report) bool {
	return r.Healthy() || r != nil && slices.ContainsFunc(r.Old, func(old member.Report) bool { return old.Healthy() })
}

func (c *fakeCoordinator) decide(s *survey) {
	c.timeOutages(s.seen)
	decision := c.policy.Next(s.spec.Spec, s.seen)
	if c.decision = decision; decision.Message != c.said {
		c.said = decision.Message
		c.logf("%s: %s", c.name, decision)
		c.count(string(decision.Verdict) + " " + string(decision.Reason))
	}
	if decision.Step == nil {
		c.later(time.Second+c.within(8*time.Second), c.pass)
		return
	}
	c.lastAct = c.now
	c.count(fmt.Sprintf("%T", decision.Step))
	c.checkStep(s, decision.Step)
	calls := c.calls(s, decision.Step)
	if c.storm.slow > 0 && c.oneIn(3) {
		c.after(c.within(longestDelay), pick(c.world, calls...))
	}
	if c.storm.fragile > 0 && c.oneIn(3) {
		calls = calls[:c.rand.IntN(len(calls)+1)]
		c.logf("%s dies after %d calls", c.name, len(calls))
		c.start()
		c.together(len(calls), func(i int) { calls[i]() }, func() {})
		return
	}
	c.together(len(calls), func(i int) { calls[i]() }, func() { c.later(c.within(time.Second), c.pass) })
}

// calls breaks a step into what reaches the platform and the agents.
func (c *fakeCoordinator) calls(s *survey, step plan.Step) []func() {
	var calls []func()
	onHome := func(name member.Name, call func(*fakeHome)) {
		calls = append(calls, func() {
			if h := s.home(name); !h.discarded {
				call(h)
			}
		})
	}
	onAgent := func(name member.Name, call func(*fakeHome)) {
		onHome(name, func(h *fakeHome) {
			if h.admits(c.apiSide, s.fence()) {
				call(h)
			}
		})
	}
	switch step := step.(type) {
	case plan.DeliverGrants:
		for _, delivery := range step.Grants {
			onAgent(delivery.To, func(h *fakeHome) { h.obeyGrant(delivery.Grant, s.template) })
		}
	case plan.Restart:
		if c.kubernetes {
			lives := c.storm.fragile == 0 || c.oneIn(2)
			onHome(step.Name, func(h *fakeHome) { h.restartPod(step, s.template, lives) })
		} else {
			onAgent(step.Name, func(h *fakeHome) { h.obeyRestart(step, s.template) })
		}
	case plan.HandOff:
		onAgent(cmp.Or(step.Envoy, step.From), func(h *fakeHome) { h.obeyHandOff(step) })
	case plan.ChangeMembership:
		onAgent(step.Leader, func(h *fakeHome) { h.obeyMembership(step.Order) })
	case plan.SetAside:
		onAgent(step.Name, func(h *fakeHome) { h.obeySetAside(step) })
	case plan.Drain:
		onAgent(step.Name, func(h *fakeHome) { h.obeyDrain(step) })
	case plan.Downgrade:
		onAgent(step.Leader, func(h *fakeHome) { h.obeyDowngrade(step) })
	case plan.Resize:
		onHome(step.Name, func(h *fakeHome) { h.resize(step, s.spec.template.memory) })
	case plan.Retire:
		onHome(step.Name, func(h *fakeHome) { h.retiring = true })
	case plan.Discard:
		onHome(step.Name, (*fakeHome).discard)
	case plan.Park:
		for _, name := range step.Names {
			onHome(name, (*fakeHome).park)
		}
	case plan.Wake:
		for _, name := range step.Names {
			onHome(name, (*fakeHome).wake)
		}
	default:
		calls = append(calls, func() { c.write(s, step) })
	}
	return calls
}

// write takes the steps that are one compare-and-swap on the store.
func (w *world) write(s *survey, step plan.Step) {
	before := w.store.founding
	switch step := step.(type) {
	case plan.CreateHomes:
		w.createHomes(step, s)
	case plan.RecordFounding, plan.RecordClusterID, plan.SetProgress:
		if founding, ok := step.(plan.RecordFounding); ok && founding.Founding.Token == "" {
			founding.Founding.Token = member.Token("token-" + strconv.Itoa(w.newID()))
			step = founding
		}
		roster := plan.Roster{Founding: before}
		for _, h := range s.homes {
			roster.Homes = append(roster.Homes, plan.Entry{Name: h.name, Retiring: h.retiring})
		}
		step.(plan.RosterStep).Edit(&roster)
		w.store.founding = roster.Founding
	case plan.AdvanceRotation:
		w.advanceRotation(step)
	default:
		w.violate(Settles, "the simulator cannot %s", step)
	}
	if w.store.founding != before {
		w.store.recordedAt = w.now
	}
}
