package sim

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// drainLimit is how long a stopping etcd waits for its streams.
const drainLimit = 7 * time.Second

var errSilent = errors.New("no answer in time")

// perform is what the agent does for the lifecycle, in the fake world. Every result comes in an event of its own.
func (h *fakeHome) perform(work lifecycle.Work, done func(lifecycle.Result)) {
	soon := func(do func() lifecycle.Result) { h.later(h.within(20*time.Millisecond), func() { done(do()) }) }
	slowly := func(do func() error) {
		h.later(h.lag(50*time.Millisecond, 3*time.Second), func() {
			err := do()
			h.later(h.within(50*time.Millisecond), func() { h.checkAll(); done(lifecycle.Result{Err: err}) })
		})
	}
	switch work := work.(type) {
	case lifecycle.Look:
		soon(func() lifecycle.Result {
			return lifecycle.Result{Disk: h.look(), Staged: h.findStaged(), Err: findBinary(work.Version)}
		})
	case lifecycle.Save:
		soon(func() lifecycle.Result { return lifecycle.Result{Err: h.save()} })
	case lifecycle.SetAside:
		soon(func() lifecycle.Result { h.setAside(); return lifecycle.Result{} })
	case lifecycle.CountClients:
		soon(func() lifecycle.Result { return lifecycle.Result{Clients: h.clients} })
	case lifecycle.Launch:
		soon(func() lifecycle.Result { h.startEtcd(work); return lifecycle.Result{} })
	case lifecycle.ClearAlarms:
		soon(func() lifecycle.Result {
			h.disarm(work.Via, func(raised alarm) bool { return raised.by == work.RaisedBy })
			return lifecycle.Result{}
		})
	case lifecycle.AwaitExit:
		h.onExit = func(exit lifecycle.Exit) {
			soon(func() lifecycle.Result { return lifecycle.Result{Exit: exit, Disk: h.look()} })
		}
		if h.process == nil {
			h.onExit(h.lastExit)
		}
	case lifecycle.Stop:
		h.stopEtcd(work.Mode)
		h.later(h.within(300*time.Millisecond), func() { done(lifecycle.Result{}) })
	case lifecycle.AskStore:
		soon(func() lifecycle.Result { return lifecycle.Result{EndedBy: h.endedBy(work.Task.Token)} })
	case lifecycle.Settle:
		soon(h.settleDatabase)
	case lifecycle.Ask:
		h.ask(work, done)
	case lifecycle.HandOff:
		slowly(func() error { return h.moveLeader(work.From, work.To) })
	case lifecycle.AskToLead:
		h.askToLead(work, done)
	case lifecycle.Command:
		announcedAt := cmp.Or(h.announcedAt, h.now)
		slowly(func() error { return h.command(work, announcedAt) })
	case lifecycle.Compact:
		soon(func() lifecycle.Result { return h.compact(work.Revision) })
	case lifecycle.Defragment:
		h.defragment(done)
	case lifecycle.Hash:
		soon(func() lifecycle.Result { return lifecycle.Result{Peers: h.gatherHashes(work)} })
	default:
		h.violate(Settles, "the simulator cannot perform a %T", work)
	}
}

func findBinary(version string) error {
	if parseRelease(version).patch == missingPatch {
		return errors.New("there is no binary of etcd " + version)
	}
	return nil
}

// ask reads each peer at a time of its own.
func (h *fakeHome) ask(work lifecycle.Ask, done func(lifecycle.Result)) {
	limit, slowest := cmp.Or(work.Limit, agentapi.Report.Timeout), time.Duration(0)
	peers := make([]*member.Report, len(work.Agents))
	for i, address := range work.Agents {
		delay := h.lag(50*time.Millisecond, agentapi.Report.Timeout)
		if delay > limit || !h.homeAt(address).answers(h.apiSide) && h.oneIn(2) { // Half of the silent ones refuse at once.
			slowest = limit
			continue
		}
		slowest = max(slowest, delay)
		h.after(delay, func() { peers[i] = h.homeAt(address).report(h.apiSide, observe.Freshness(work.Fresh)) })
	}
	if work.Fresh {
		if h.longLeaderless() {
			h.askedLeaderlessUntil = h.now + slowest + time.Millisecond
		}
		h.later(0, h.checkAll)
	}
	h.later(slowest+1, func() {
		done(lifecycle.Result{Peers: peers})
		h.checkHeeded(peers)
	})
}

func (h *fakeHome) stopEtcd(mode lifecycle.StopMode) {
	p, excused, announcedAt := h.process, h.mayStopWithNoTurn(), cmp.Or(h.announcedAt, h.now)
	if p == nil {
		return
	}
	delay := h.within(100 * time.Millisecond)
	switch mode {
	case lifecycle.UntilRemoved:
		delay, p.clientless = drainLimit, true
	case lifecycle.Gracefully:
		delay = h.lag(300*time.Millisecond, drainLimit)
	default:
	}
	h.after(delay, func() {
		if h.process != p {
			return
		}
		if !excused {
			h.checkStop(announcedAt)
			h.yielded = h.yielded || h.healthy()
			h.count("stop in turn")
		}
		h.endEtcd(lifecycle.Exit{Fault: member.Crashed, Detail: "terminated"})
	})
}

// via is the etcd that an order is carried out through: the agent's own, or an old member's.
func (h *fakeHome) via(id member.ID) *fakeHome {
	if h.disk.member == id && h.follows() {
		return h
	}
	if i := slices.IndexFunc(h.oldHomes, func(o *fakeHome) bool { return o.disk.member == id && o.apiSide == h.apiSide && o.follows() }); i >= 0 {
		return h.oldHomes[i]
	}
	return nil
}

func (h *fakeHome) askToLead(work lifecycle.AskToLead, done func(lifecycle.Result)) {
	for _, agent := range work.Agents {
		if leader := h.homeAt(agent); leader.answers(h.apiSide) {
			leader.later(0, func() { leader.obey(work.Order, func(error) {}) })
		}
	}
	h.later(h.lag(time.Second, agentapi.HandOff.Timeout), func() { h.check(); done(lifecycle.Result{}) })
}

func (h *fakeHome) moveLeader(from, to member.ID) error {
	leader := h.via(from)
	if leader == nil || leader.group().leader != leader {
		return errSilent
	}
	successor := leader.group().homeOf(to)
	if successor == nil || !successor.healthy() || !leader.group().electable(successor) {
		return errSilent
	}
	leader.group().crown(successor)
	return nil
}

// command need not reach the leader: a follower forwards the change.
func (h *fakeHome) command(work lifecycle.Command, announcedAt time.Duration) error {
	via := h.via(work.Via)
	if via == nil {
		return errSilent
	}
	switch order := work.Order.(type) {
	case member.MembershipOrder:
		if via.process.seesPeerInactive && order.Change == member.AddLearner && via.group().voterCount() > 1 {
			return lifecycle.ErrPeersTooNew
		}
		return via.group().changeMembers(order, announcedAt)
	case member.DowngradeOrder:
		return via.group().downgrade(order.Minor)
	case member.DisarmOrder:
		h.disarm(work.Via, func(raised alarm) bool { return raised.kind == order.Alarm })
	case member.AuthOrder:
		via.group().users, via.group().restored = order.Auth.Digest(), false
	}
	return nil
}
