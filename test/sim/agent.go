package sim

import (
	"io/fs"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/observe"
)

// agent is the real lifecycle in the place of the program around it. It decides nothing. All of it is lost
// when the agent dies.
type agent struct {
	// core is nil while there is no agent, and life is then zero.
	core    *lifecycle.Member
	life    int
	frozen  bool
	process *fakeProcess
	// launched is the latest run of etcd, which may have ended unnoticed.
	launched member.RunID
	workers  fakeWorkers

	gateOpen bool
	// unsaved is a state that a full disk has not taken.
	unsaved *lifecycle.Stored
	wakeAt  time.Time
	callers map[lifecycle.Ticket]func(error)
	// state is what it last reported, and news what its etcd would last have logged.
	state member.State
	news  etcdNews

	// These are what it has been told, for the checks to judge it by.
	terminatedAt, announcedAt, grace time.Duration
	shutDown                         bool
}

func (h *fakeHome) startAgent() {
	config := member.Config{Name: h.name, Address: h.address}
	if h.kubernetes {
		config.Template = new(h.template.real())
	}
	read, unreadable := lifecycle.Stored{}, fs.ErrNotExist
	if h.disk.stored != nil {
		read, unreadable = *h.disk.stored, nil
	}
	stored, afresh := lifecycle.Recall(read, unreadable, h.disk.hasWAL, member.DiskID("disk-"+strconv.Itoa(h.newID())))
	if afresh {
		h.disk.stored = &stored
	}
	h.agent = agent{life: h.newID(), callers: map[lifecycle.Ticket]func(error){}}
	h.core = lifecycle.New(config, stored, strconv.Itoa(h.life)+"-", h.wall())
	h.announceWork()
	h.step(lifecycle.Tick{})
}

// later runs something in this life of the agent, once it is not frozen.
func (h *fakeHome) later(delay time.Duration, run func()) {
	life := h.life
	var try func()
	try = func() {
		switch {
		case h.life != life || life == 0:
		case h.frozen:
			h.after(time.Second, try)
		default:
			run()
		}
	}
	h.after(delay, try)
}

func (h *fakeHome) step(event lifecycle.Event) {
	if h.core == nil {
		return
	}
	ready := h.core.Step(h.wall(), event)
	if ready.Stored != nil {
		h.checkVerdict(ready.Stored.Slow)
		h.unsaved = ready.Stored
		_ = h.save() // As in the agent, a Save or the next look finds out.
	}
	if ready.Gate != "" {
		h.gateOpen = ready.Gate == lifecycle.GateOpen
		h.checkUsers()
	}
	for _, line := range ready.Log {
		h.logf("%s: %s", h.name, line.Text)
	}
	h.trackLifecycle()
	for _, answer := range ready.Answers {
		h.callers[answer.Ticket](answer.Err)
		delete(h.callers, answer.Ticket)
	}
	for _, call := range ready.Calls {
		h.perform(call.Work, func(result lifecycle.Result) { h.step(lifecycle.Returned{Call: call.ID, Result: result}) })
	}
	if h.core.StandbyDuty().Following != h.workers.following.duty {
		h.later(0, h.tendCopy)
	}
	if ready.Check {
		h.later(h.within(100*time.Millisecond), h.check)
	}
	if !ready.Wake.IsZero() && !ready.Wake.Equal(h.wakeAt) {
		h.wakeAt = ready.Wake
		h.later(ready.Wake.Sub(h.wall()), func() { h.step(lifecycle.Tick{}) })
	}
	if ready.Exit {
		h.later(0, h.kill)
	}
}

// tick is the agent's loops, which run once a second.
func (h *fakeHome) tick() {
	if h.core == nil || h.frozen {
		return
	}
	h.checkAll()
	h.step(h.look())
	h.measure()
	if h.oneIn(4) {
		h.followPeers()
	}
	if h.pair == nil {
		h.tendBackups()
	} else {
		h.tendStores()
		h.tendCopy()
	}
}

func (h *fakeHome) followPeers() {
	agents, follow := h.core.Followed()
	if !follow {
		return
	}
	var peers []*member.Report
	for _, address := range agents {
		peers = append(peers, h.homeAt(address).report(h.apiSide, observe.Cached))
	}
	h.step(lifecycle.Heard{Peers: peers})
	h.checkHeeded(peers)
}

func (h *fakeHome) answers(side int) bool {
	return h != nil && h.core != nil && !h.frozen && h.apiSide == side
}

// report is nil if the agent does not answer a caller on the given side of the network.
func (h *fakeHome) report(side int, freshness observe.Freshness) *member.Report {
	if !h.answers(side) {
		return nil
	}
	if freshness == observe.Fresh {
		h.checkAll()
	}
	r := h.core.Report(h.wall())
	r.Certificates = member.Certificates{Issuance: h.files.stage(), Unloaded: h.process != nil && h.process.trust != h.files.trust()}
	if r.HasData && h.disk.readable() {
		r.DataRevision = int64(h.disk.applied)
	}
	return r
}

// obey takes an order that has arrived.
func (h *fakeHome) obey(order member.Order, answer func(error)) {
	if task, ok := order.(member.Task); ok {
		answer(h.runTask(task))
		return
	}
	ticket := lifecycle.Ticket(h.newID())
	h.callers[ticket] = answer
	if shutdown, ok := order.(member.ShutdownOrder); ok {
		h.shutDown = h.shutDown || shutdown.Fence.Generation >= h.disk.generation()
	}
	h.step(lifecycle.Ordered{Ticket: ticket, Order: order})
	if ended, ok := order.(member.SupersedeOrder); ok {
		h.checkHeeded([]*member.Report{{OnDisk: member.OnDisk{Epoch: ended.Epoch}}})
	}
}

// terminate is SIGTERM.
func (h *fakeHome) terminate() {
	if h.core != nil && h.terminatedAt == 0 {
		h.terminatedAt, h.grace = h.now, h.template.grace()
		h.later(0, func() { h.step(lifecycle.Terminated{}) })
	}
}

// trackLifecycle notes each state that is reached, and when a turn is announced.
func (h *fakeHome) trackLifecycle() {
	now := lifecycleState{intent: h.core.Intent(), state: h.core.State()}
	now.errand, now.stage = h.core.Doing()
	now.phase, now.stop = h.core.Etcd()
	if now.errand == lifecycle.Idle || h.core.Report(h.wall()).Turn != member.TurnAnnounced {
		h.announcedAt = 0
	} else if h.announcedAt == 0 {
		h.announcedAt = h.now
	}
	if h.state = now.state; now != h.reached {
		h.countChanges(h.reached, now)
		h.reached = now
	}
}

type lifecycleState struct {
	intent lifecycle.Intent
	errand lifecycle.Errand
	stage  lifecycle.Stage
	phase  lifecycle.Phase
	stop   lifecycle.StopMode
	state  member.State
}

func (h *fakeHome) countChanges(before, now lifecycleState) {
	for _, part := range [][3]string{
		{"Intent ", string(before.intent), string(now.intent)}, {"Errand ", string(before.errand), string(now.errand)},
		{"Stage ", string(before.stage), string(now.stage)}, {"Phase ", string(before.phase), string(now.phase)},
		{"StopMode ", before.stop.String(), now.stop.String()}, {"State ", string(before.state), string(now.state)},
	} {
		if part[1] != part[2] && part[2] != "" {
			h.count(part[0] + part[2])
		}
	}
	if before.state != now.state {
		h.logf("%s is %s %s", h.name, now.state, now.errand)
	}
}
