package sim

import (
	"time"

	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/plan"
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
	if step.Instance != h.instance {
		return
	}
	may := h.policy.MayLeave
	if h.healthy() {
		may = h.mayUpdate
	}
	h.leave(may, func() {
		h.template, h.instance, h.fault = template, h.newInstance(), ""
		h.done()
	})
}

func (h *fakeHome) obeyDrain(step plan.Drain) {
	if state, _ := h.state(); step.ID != h.disk.member || state != member.Serving {
		return
	}
	h.leave(h.policy.MayLeave, func() {
		h.disk.maintenance = h.disk.member == step.ID
		h.done()
	})
}

func (h *fakeHome) obeyHandOff(step plan.HandOff) {
	if to := h.homeOf(step.ToID); h.etcd.leader == h && to != nil && to.healthy() {
		h.crown(to)
	}
}

func (h *fakeHome) obeyMembership(order member.MembershipOrder) {
	may := func(self *member.Report, peers []*member.Report) error { return h.policy.MayChange(order, self, peers) }
	h.takeTurn(may, func() {
		h.later(h.usually(50*time.Millisecond, 3*time.Second), func() {
			// A follower forwards the change, so losing the lead meanwhile does not stop it.
			if h.follows() {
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
