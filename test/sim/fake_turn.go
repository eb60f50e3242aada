package sim

import (
	"errors"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// lastCall is how long before its grace period ends a member stops with no turn.
const lastCall = 10 * time.Second

// drainLimit is how long a stopping etcd waits for its streams.
const drainLimit = 7 * time.Second

type verdict func(self *member.Report, peers []*member.Report) error

// judge reads each peer that the member knows of, then any that only those know of, and asks for a verdict.
func (h *fakeHome) judge(may verdict, then func(allowed bool)) {
	var reports []*member.Report
	asked := map[*fakeHome]bool{h: true}
	readAll := func(members member.Peers) (slowest time.Duration) {
		for _, peer := range h.homes {
			known := slices.ContainsFunc(members, func(p member.Peer) bool { return p.PeerURL == peer.peerURL })
			if asked[peer] || !known && (!h.watchesOld() || !peer.listed()) { // Old members tell of the others.
				continue
			}
			delay := h.usually(50*time.Millisecond, 1500*time.Millisecond)
			asked[peer], slowest = true, max(slowest, delay)
			h.after(delay, func() { reports = append(reports, h.read(peer)) })
		}
		return slowest
	}
	h.later(readAll(h.disk.members), func() {
		h.later(readAll(quorum.Membership(reports))+h.within(50*time.Millisecond), func() { then(may(h.report(h.apiSide), reports) == nil) })
	})
}

// takeTurn makes one attempt. It ends in done, or in granted, whose work ends in done.
func (h *fakeHome) takeTurn(may verdict, granted func()) {
	h.busy = true
	h.judge(may, func(allowed bool) {
		if !allowed {
			h.done()
			return
		}
		h.turn, h.announcedAt = member.TurnAnnounced, h.now
		h.judge(may, func(allowed bool) {
			if allowed {
				granted()
			} else {
				h.count("turn withdrawn")
				h.done()
			}
		})
	})
}

func (h *fakeHome) done() {
	h.busy, h.draining, h.clientless, h.turn = false, false, false, ""
	if h.terminating {
		h.turn = member.TurnWanted
		h.later(h.within(4*time.Second), h.tryToExit)
	}
	h.supervise()
}

func (h *fakeHome) needsTurn() bool { return h.process != nil && !h.process.frozen }

// leave is the leaving sequence. It calls then once etcd has stopped. In a final drain, etcd goes on voting
// for as long as it waits for its last stream.
func (h *fakeHome) leave(may verdict, final bool, then func()) {
	if !h.needsTurn() {
		h.process = nil
		then()
		return
	}
	h.takeTurn(may, func() {
		excused := h.longLeaderless() || !h.needsTurn()
		h.logf("%s has its turn", h.name)
		h.draining = true
		stop := func() {
			h.handOffToAnyone()
			if !excused {
				h.checkStop()
			}
			h.yielded = h.yielded || h.healthy()
			h.process = nil
			h.logf("%s stops", h.name)
			h.count("stop in turn")
			then()
		}
		h.later(h.within(3*time.Second), func() {
			if h.clientless = final; final {
				h.handOffToAnyone()
				h.later(drainLimit, stop)
			} else {
				stop()
			}
		})
	})
}

func (h *fakeHome) handOffToAnyone() {
	if successors := h.homesThat(func(o *fakeHome) bool { return o != h && o.healthy() }); h.etcd.leader == h && len(successors) > 0 {
		h.crown(pick(h.world, successors...))
	}
}

// terminate is SIGTERM.
func (h *fakeHome) terminate() {
	if h.life == 0 || h.terminating {
		return
	}
	h.terminating = true
	h.later(0, func() {
		if !h.busy {
			h.turn = member.TurnWanted
			h.tryToExit()
		}
	})
	h.later(member.GracePeriod-lastCall, func() {
		h.logf("%s stops with no turn: its grace period is ending", h.name)
		h.count("stop at the end of the grace period")
		h.kill()
	})
}

func (h *fakeHome) tryToExit() {
	if !h.busy {
		h.leave(h.policy.MayLeave, false, h.kill)
	}
}

// mayUpdate is the verdict for a healthy member on a host: an update waits until all the others are healthy.
func (h *fakeHome) mayUpdate(self *member.Report, peers []*member.Report) error {
	for _, id := range self.Members.Voters() {
		if id != self.ID && !slices.ContainsFunc(peers, func(r *member.Report) bool { return r.Healthy() && r.ID == id }) {
			return errors.New("another voter is not healthy")
		}
	}
	return h.policy.MayLeave(self, peers)
}
