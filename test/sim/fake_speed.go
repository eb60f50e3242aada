package sim

import (
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// usualSync and usualTrip are upper bounds, and a sample is anywhere below them.
const usualSync, usualTrip = 3 * time.Millisecond, 2 * time.Millisecond

// fakeSpeed is what slows a home, or keeps it from some of its peers.
type fakeSpeed struct {
	// slowSync and slowTrip are added to each sync and round trip. A lossy home loses every other round trip once.
	slowSync, slowTrip time.Duration
	lossy              bool
	// slowedAt is when it last was slow in any of those ways.
	slowedAt time.Duration
	// cutFrom has no raft connection with this home. undialled is set if it can make none, and takes those of its peers.
	cutFrom *fakeHome
	// hidden is set if small packets still pass that cut, so that no probe finds it.
	hidden    bool
	undialled bool
	// hangsIn is the term of hangsAt whose leader sends it a snapshot that never arrives.
	hangsIn uint64
	hangsAt *fakeEtcd
}

func (h *fakeHome) slowed() bool { return h.slowSync > 0 || h.slowTrip > 0 || h.lossy }

// linked reports whether raft passes between two homes.
func (h *fakeHome) linked(o *fakeHome) bool {
	return h.raftSide == o.raftSide && h.cutFrom != o && o.cutFrom != h
}

func (h *fakeHome) awaitsSnapshot() bool {
	return h.hangsIn != 0 && h.hangsAt == h.group() && h.hangsIn == h.group().term
}

// readDelay is how long a read waits for the member's own disk, or its leader's.
func (h *fakeHome) readDelay() time.Duration {
	if leader := h.group().leader; leader != nil {
		return 2 * max(h.slowSync, leader.slowSync)
	}
	return 0
}

// answerLate takes the read out of a check, if that would not have waited for it.
func (h *fakeHome) answerLate(c *lifecycle.Checked) {
	delay, p, late := h.readDelay(), h.process, lifecycle.AnsweredLate(*c)
	if delay < lifecycle.CheckLimit || c.Members == nil {
		return
	}
	c.Members = nil
	h.later(delay, func() {
		if h.process == p && h.healthy() {
			late.Members = h.group().members
			h.count("a read returns late")
			h.step(late)
		}
	})
}

// measure is the agent's gauges.
func (h *fakeHome) measure() {
	if h.slowed() {
		h.slowedAt = h.now
	}
	if h.process == nil {
		return
	}
	figures := lifecycle.Measured{Run: h.launched, At: h.wall(), Sync: h.slowSync + h.within(usualSync), ReceivesNothing: h.up()}
	figures.RoundTrips = map[member.ID]time.Duration{}
	for _, peer := range h.core.Probed() {
		o := h.group().homeOf(peer.ID)
		if figures.RoundTrips[peer.ID] = h.roundTrip(o); o != nil && h == h.group().leader && o.awaitsSnapshot() {
			figures.Sending = append(figures.Sending, peer.ID)
		}
	}
	h.step(figures)
}

func (h *fakeHome) roundTrip(o *fakeHome) time.Duration {
	if o == nil || !o.up() || h.raftSide != o.raftSide || h.cutFrom == o && !h.hidden || o.cutFrom == h && !o.hidden || h.undialled {
		return 0
	}
	took := h.within(usualTrip) + h.slowTrip + o.slowTrip
	if (h.lossy || o.lossy) && h.oneIn(2) {
		took += 250 * time.Millisecond
	}
	return took
}

func (h *fakeHome) slowDisk() {
	h.slowSync = pick(h.world, 12*time.Millisecond, 100*time.Millisecond, time.Second)
	h.spell(func() { h.slowSync = 0 })
}

func (h *fakeHome) slowLink() {
	h.slowTrip = pick(h.world, 100*time.Millisecond, 400*time.Millisecond)
	h.spell(func() { h.slowTrip = 0 })
}

func (h *fakeHome) lossyLink() {
	h.lossy = true
	h.spell(func() { h.lossy = false })
}

func (h *fakeHome) oneWayLink() {
	h.undialled = true
	h.spell(func() { h.undialled = false })
}

// cutLink is often followed by a stop of the leader, which is what it endangers.
func (h *fakeHome) cutLink() {
	other := pick(h.world, h.homes...)
	if other == h {
		return
	}
	h.logf("%s and %s cannot reach each other", h.name, other.name)
	h.cutFrom, h.hidden = other, h.oneIn(2)
	h.spell(func() { h.cutFrom = nil })
	h.after(h.within(4*time.Second), func() {
		if leader := h.etcd.leader; leader != nil && !h.storm.over && h.oneIn(2) {
			leader.sigterm()
		}
	})
}

func (h *fakeHome) hangSnapshot() {
	if h.follows() && h != h.group().leader {
		h.hangsAt, h.hangsIn = h.group(), h.group().term
		h.spell(func() { h.hangsIn = 0 })
	}
}
