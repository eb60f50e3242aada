package plan

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Blocker is something that only the platform can see, and that keeps the cluster from matching its
// spec: a volume that has yet to grow, an object that the API server refuses.
type Blocker struct {
	// Verdict is Wait or Stall.
	Verdict Verdict
	Reason  Reason
	Message string
	// Holds is set if no step may be taken meanwhile. Otherwise repairs go on.
	Holds bool
	// Explains is set if whatever the planner may be waiting for is a consequence, so that this says more.
	// A blocker that stalls explains a stall too.
	Explains bool
}

func (b *Blocker) Error() string { return b.Message }

// Decision is the blocker as a wait or a stall.
func (b *Blocker) Decision() Decision {
	return Decision{Verdict: b.Verdict, Reason: b.Reason, Message: b.Message}
}

// Hold returns the blocker that holds back every step, or nil.
func (o Observation) Hold() *Blocker {
	if i := slices.IndexFunc(o.Blockers, func(b Blocker) bool { return b.Holds }); i >= 0 {
		return &o.Blockers[i]
	}
	return nil
}

func honourHold(s *situation) *Decision {
	if hold := s.seen.Hold(); hold != nil {
		return new(hold.Decision())
	}
	return nil
}

// weighBlockers lets a blocker speak where it is graver than the decision, which may be nil.
func (s *situation) weighBlockers(decision *Decision) *Decision {
	for _, blocker := range s.seen.Blockers {
		if blocker.Explains && decision != nil && (decision.Verdict == Wait || decision.Verdict == blocker.Verdict && s.seen.Hold() == nil) {
			decision = nil
		}
		decision = graver(decision, new(blocker.Decision()))
	}
	return decision
}

// graver keeps the first of two decisions, unless it has nothing to say, or waits while the second stalls.
func graver(first, second *Decision) *Decision {
	if first == nil || first.Verdict == Settled || first.Verdict == Wait && second.Verdict == Stall {
		return second
	}
	return first
}

// withinCapabilities holds a step back until every member's agent knows all of its fields. An older one
// would drop a field and obey the rest, and any member may be the next to lead or to store the record.
func (s *situation) withinCapabilities(decision *Decision) *Decision {
	if decision == nil || decision.Step == nil {
		return decision
	}
	needs := member.Needs(decision.Step)
	if record := s.seen.Founding; record != nil && (record.Site != Site{} || len(s.Fenced()) > 0 && s.want.Sites.Request.Demote) {
		needs = member.Without(needs, []member.Capability{member.Sites}) // A failover cannot wait for members that are down.
	}
	task, forOne := decision.Step.(RunTask)
	lacking := filter(s.Seats, func(seat Seat) bool { return len(seat.Report.Lacks(needs)) > 0 && (!forOne || seat.Name == task.Name) })
	switch older := filter(lacking, func(seat Seat) bool { return seat.Report != nil }); {
	case len(older) > 0:
		return stall(ReasonAgentsOutdated, "the step %q needs a later release of Quorate's agent on %s. On Kubernetes run `quorate restart`; on hosts install the release and restart each agent",
			decision.Step, joinNames(older, seatName))
	case len(lacking) > 0:
		return wait(ReasonMemberDown, "the step %q waits to hear which release runs on %s", decision.Step, joinNames(lacking, seatName))
	}
	return decision
}
