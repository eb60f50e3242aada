package sim

import (
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/quorum"
)

// admits reports whether the agent takes an order now.
func (h *fakeHome) admits(side int, fence member.Fence) bool {
	if !h.answers(side) || h.busy {
		return false
	}
	if fence.Term != 0 && fence.Term < h.disk.term || !h.kubernetes && fence.Generation < h.generation {
		h.count("order fenced")
		return false
	}
	h.generation = fence.Generation
	return true
}

func (h *fakeHome) obeyGrant(grant member.Grant, template fakeTemplate) {
	if h.disk.id != grant.Disk || h.disk.grant != nil {
		return
	}
	h.disk.grant, h.disk.grantedAt, h.disk.member = &grant, h.now, grant.Learner
	if grant.Learner != 0 {
		h.disk.members = grant.Members
	}
	if !h.kubernetes {
		h.template = template
	}
	h.supervise()
}

func (h *fakeHome) obeyRestart(step plan.Restart, template fakeTemplate) {
	if step.Instance != h.instance || template.release.patch == missingPatch && h.needsTurn() {
		return
	}
	may := h.policy.MayLeave
	if h.healthy() {
		may = h.mayUpdate
	}
	h.leave(may, false, func() {
		h.template, h.instance, h.fault = template, h.newInstance(), ""
		h.done()
	})
}

func (h *fakeHome) obeyDrain(step plan.Drain) {
	if state, _ := h.state(); step.ID != h.disk.member || state != member.Serving {
		return
	}
	h.leave(h.policy.MayLeave, step.Final, func() {
		if h.disk.maintenance = h.disk.member == step.ID; step.For > 0 {
			h.after(step.For, func() { h.disk.maintenance = h.disk.maintenance && h.disk.member != step.ID })
		}
		h.done()
	})
}

func (h *fakeHome) obeyHandOff(step plan.HandOff) {
	if to := h.homeOf(step.ToID); h.actsFor(step.Envoy != "") != nil && to != nil && to.healthy() {
		h.crown(to)
	}
}

func (h *fakeHome) obeyMembership(order member.MembershipOrder) {
	var leader member.ID
	may := func(self *member.Report, peers []*member.Report) error {
		self, peers = quorum.LeaderAmong(order.ForOld, self, peers)
		leader = self.ID
		return h.policy.MayChange(order, self, peers)
	}
	h.takeTurn(may, func() {
		h.later(h.usually(50*time.Millisecond, 3*time.Second), func() {
			// A follower forwards the change, so losing the lead meanwhile does not stop it.
			if via := h.homeOf(leader); via != nil && via.follows() {
				if order.Change == member.AddLearner && h.policy.EndsDowngradeToAdd {
					h.etcd.format.downgrade = 0
				}
				h.changeMembers(order, h.announcedAt)
			}
			h.later(h.within(50*time.Millisecond), h.done)
		})
	})
}

func (h *fakeHome) obeySetAside(step plan.SetAside) {
	if _, listed := h.peer(); step.Disk != h.disk.id || listed || !h.reachesHealthyMember() {
		return
	}
	h.logf("%s sets its data aside", h.name)
	h.emptyDisk()
	h.supervise()
}
