package plan

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// ReasonQueued is a wait for other clusters of the same operator.
const ReasonQueued Reason = "Queued"

// ChoreKind is a kind of work on a healthy member, which can wait its turn in a fleet. Healing never waits.
type ChoreKind string

// The kinds of chore.
const (
	Rollout       ChoreKind = "rollout"
	Defragmenting ChoreKind = "defragmentation"
)

// Chore is a step of such work. The zero value is none.
type Chore struct {
	Kind ChoreKind
	// Member is the one that it takes out of service, and is empty for a move of the leader.
	Member member.Name
	Node   string
}

// queued lets a rule's step wait where the fleet has no room for it, so that later goals can act meanwhile.
func queued(kind ChoreKind, guarded rule) rule {
	return func(s *situation) *Decision {
		decision := guarded(s)
		if decision == nil {
			return nil
		}
		var name member.Name
		switch step := decision.Step.(type) { //nolint:gochecksumtype // No other step takes a member out of service.
		case Restart:
			name = step.Name
		case Resize:
			name = step.Name
		case Defragment:
			name = step.Name
		case HandOff:
		default:
			return decision
		}
		seat, found := first(s.Seats, func(seat Seat) bool { return seat.Name == name })
		// An operator that is busy or cut off may miss many members at once, and none of them is the worse for it.
		if found && !seat.Healthy() && !seat.unobservedButReady() {
			return decision
		} else if why := s.seen.Queued[kind]; why != "" {
			return wait(ReasonQueued, "its %s waits: %s", kind, why)
		}
		decision.Chore = Chore{kind, name, seat.Node}
		return decision
	}
}

// failureAfter is how long a member may take to serve again before its restart counts as failed.
const failureAfter = 5 * time.Minute

// Burden is what one cluster's chores ask of its fleet.
type Burden struct {
	// Out are the chores for which a member is out of service now.
	Out []Chore
	// Rolling is set while a rollout has begun and can go on, and Proven once a member serves as the spec wants it.
	Rolling, Proven bool
	// Failed is set while a rollout has left a member down.
	Failed bool
}

// BurdenOf goes by what is seen, so that an operator that has just started knows it too. Only the cluster's last chore,
// and how long ago that was, tells a member that a rollout has lost from one that was lost anyway.
func BurdenOf(want Spec, seen Observation, last Chore, age time.Duration) (b Burden) {
	view := NewView(seen)
	voters := filter(view.Seats, func(seat Seat) bool { return seat.Voter() || seat.Name == last.Member })
	outdated := slices.ContainsFunc(voters, func(seat Seat) bool { return seat.Drift != Current })
	idle := want.Paused || seen.Hold() != nil
	for _, seat := range voters {
		ours := seat.Name == last.Member && last.Kind == Rollout
		blamed := ours || outdated && seat.triesTemplate()
		switch {
		case seat.Healthy() && !seat.leaving() && !seat.newAndUnready():
			b.Proven = b.Proven || seat.Drift == Current
		case seat.outOfSightAndUntouched() && !ours:
		case seat.awayToDefragment(last):
			b.Out = append(b.Out, Chore{Defragmenting, seat.Name, seat.Node})
		case seat.rejectsSpec(), blamed && seat.staysDown(), ours && age > failureAfter:
			b.Failed = true
		case blamed, seat.Drift != Current && seat.leaving():
			b.Out = append(b.Out, Chore{Rollout, seat.Name, seat.Node})
		default: // It is down for another cause, and the rollout waits for that.
			idle = true
		}
	}
	b.Rolling = b.rolls(outdated && !idle)
	return b
}

func (b Burden) rolls(goesOn bool) bool {
	return !b.Failed && (goesOn && b.Proven || slices.ContainsFunc(b.Out, func(chore Chore) bool { return chore.Kind == Rollout }))
}

// triesTemplate reports whether a member that is down has the spec's template, and no other known cause to be down.
func (s Seat) triesTemplate() bool {
	return s.Drift == Current && (s.Report != nil || !s.Ready && s.Problem.Kind == NoProblem)
}

func (s Seat) outOfSightAndUntouched() bool {
	return s.unobservedButReady() && s.Drift != Current && !s.leaving()
}

// newAndUnready holds until the platform agrees that a member serves. Until then, the report may be its predecessor's last.
func (s Seat) newAndUnready() bool {
	return s.Drift == Current && s.State() == member.Serving && !s.Ready
}

func (s Seat) awayToDefragment(last Chore) bool {
	return s.defragmenting() || s.Name == last.Member && last.Kind == Defragmenting && s.leaving()
}

// staysDown reports whether a member that has the spec's template has had its chance to serve on it.
func (s Seat) staysDown() bool {
	return s.Drift == Current && (s.failing() && !s.Problem.Passing || s.DownFor > failureAfter)
}
