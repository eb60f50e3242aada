package sim

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// deletePod is SIGTERM, and SIGKILL after the grace period. A pod on a dead node stays, terminating.
func (h *fakeHome) deletePod() {
	if h.stopping || h.instance == "" {
		return
	}
	if h.stopping = true; h.life == 0 {
		h.kill()
		return
	}
	h.terminate()
	life := h.life
	h.after(h.template.grace(), func() {
		if h.life == life {
			h.kill()
		}
	})
}

// evictPod asks the disruption budget, which knows only of readiness, and late.
func (h *fakeHome) evictPod() error {
	voters := h.etcd.voterCount() - h.countHomes(isOld)
	minAvailable := min(voters/2+1, voters-1)
	minAvailable = max(min(minAvailable, 1), minAvailable-h.store.shed)
	if h.ready && h.countHomes(func(o *fakeHome) bool { return o.ready && !o.stopping }) <= minAvailable {
		h.count("eviction refused")
		return agentapi.Refuse("the disruption budget does not allow it")
	}
	h.deletePod()
	return nil
}

// probe is the kubelet's readiness probe.
func (h *fakeHome) probe() {
	if !h.kubernetes || h.old {
		return
	}
	switch serving := !h.frozen && h.state == member.Serving; {
	case serving == h.ready:
		h.readyAt = 0
	case h.readyAt == 0 && h.lost():
		h.readyAt = h.now + 50*time.Second
	case h.readyAt == 0:
		h.readyAt = h.now + h.within(4*time.Second)
	case h.now >= h.readyAt:
		h.ready = serving
	}
}

func (h *fakeHome) restartPod(step plan.Restart, template fakeTemplate, coordinatorLives bool) error {
	if step.Instance != h.instance {
		return agentapi.Refuse("it has another pod by now")
	}
	h.nextTemplate = template
	switch {
	case h.instance == "":
		h.respawn()
	case !coordinatorLives:
	case step.Healthy:
		return h.evictPod()
	default:
		h.deletePod()
	}
	return nil
}

func (h *fakeHome) resize(step plan.Resize, memory int) {
	if step.Instance != h.instance {
		return
	}
	h.template.memory, h.nextTemplate.memory = memory, memory
	if memory == tooLittle {
		h.crash()
	}
}

func (h *fakeHome) problem() plan.Problem {
	switch {
	case !h.kubernetes || h.old || h.parked || h.stopping:
	case h.instance == "" && h.template.flaw == forbidden && h.template == h.nextTemplate, h.instance != "" && h.template.flaw == noImage:
		return plan.Problem{Kind: plan.BadTemplate, Message: "the pod cannot run"}
	case h.instance == "":
	case h.node == nil && slices.ContainsFunc(h.nodes, h.fits):
		if !slices.ContainsFunc(h.nodes, func(node *fakeNode) bool { return node.home == nil && h.fits(node) }) {
			return plan.Problem{Kind: plan.Crowded, Message: "every node has a member"}
		}
	case h.node == nil, h.lost() && h.instance != h.lostInstance:
		return plan.Problem{Kind: plan.Unplaceable, Message: "no node fits"}
	}
	return plan.Problem{}
}
