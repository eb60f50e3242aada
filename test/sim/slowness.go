package sim

import (
	"time"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// spareLimit is how soon a slow member has neither leadership nor clients.
	spareLimit = 20 * time.Second
	// flapLength is how long a member flaps, and maxMoves how often it may be made to lead meanwhile: once
	// after each probation, which doubles from 30 s to 16 min.
	flapLength, maxMoves = time.Hour, 9
)

// slowCalmly slows the member that leaderZone names, updates the cluster beside it, and then has it flap.
func (w *world) slowCalmly() {
	if w.settleCalmly(); w.result.Violation != nil {
		return
	}
	h := w.etcd.leader
	w.edit(func(spec *fakeSpec) { spec.LeaderZone, spec.HealAfter = h.node.zone, 0 })
	sync, trip := pick(w, 12*time.Millisecond, 100*time.Millisecond, time.Second), time.Duration(0)
	if w.oneIn(3) {
		sync, trip = 0, 100*time.Millisecond
	}
	h.slowSync, h.slowTrip = sync, trip
	w.runFor(spareLimit)

	w.observe = func() {
		if w.etcd.leader == h || h.gateOpen {
			w.violate(SlowMembersAreSpared, "%s leads, or takes clients", h.name)
		}
	}
	w.edit(func(spec *fakeSpec) { spec.template.revision = w.newID() })
	w.settleCalmly()

	moves, led := 0, false
	w.observe = func() {
		leads := w.etcd.leader == h
		if leads && !led {
			moves++
		}
		led = leads
	}
	for end := w.now + flapLength; w.now < end && w.result.Violation == nil; {
		h.slowSync, h.slowTrip = 0, 0
		w.runUntil(end, func() bool { return led })
		h.slowSync, h.slowTrip = sync, trip
		w.runFor(spareLimit)
	}
	alone := w.countHomes(func(o *fakeHome) bool { return o.node.zone == h.node.zone }) == 1
	if moves == 0 && alone || moves > maxMoves {
		w.violate(FlappingIsDamped, "%s was made to lead %d times in %s", h.name, moves, flapLength)
	}
}

func (w *world) cutCalmly() {
	w.settleCalmly()
	leader := w.etcd.leader
	followers := w.homesThat(func(h *fakeHome) bool { return h != leader && h.voter() })
	if w.result.Violation != nil || len(followers) != 2 {
		return
	}
	followers[0].cutFrom, followers[0].hidden = followers[1], true
	w.observe = func() {
		if !leader.up() {
			w.violate(HandOffsAreChecked, "%s has stopped", leader.name)
		}
	}
	leader.sigterm()
	w.runFor(time.Minute)
	w.observe, followers[0].cutFrom = func() {}, nil
	w.settleCalmly()
}

func (w *world) runFor(length time.Duration) { w.runUntil(w.now+length, func() bool { return false }) }

// checkVerdict runs as a member stores its state.
func (h *fakeHome) checkVerdict(slow member.Slowness) {
	if slow.Cause == "" || !slow.Since.Equal(h.wall()) {
		return
	}
	if h.count("verdict: " + string(slow.Cause)); h.slowedAt == 0 || h.since(h.slowedAt) > 5*time.Second {
		h.violate(VerdictsAreTrue, "%s is not slow, and says that %s", h.name, slow)
	}
}
