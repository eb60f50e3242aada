package operator

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/plan"
)

const (
	// restPeriod is how often a cluster at rest is looked at with no event. A fleet is nearly all at rest.
	restPeriod   = 5 * time.Minute
	queuedPeriod = time.Minute
	// longestRetry is the most that any other cluster waits.
	longestRetry = 5 * time.Second
)

// pace slows down for a cluster that goes on getting the same decision. Events wake it at once regardless.
type pace struct {
	decision string
	since    time.Time
	// phase spreads a fleet's looks over restPeriod. A new operator would otherwise take them all at once, for good.
	phase time.Duration
}

func (p *pace) next(outcome coordinate.Outcome, leads bool, now time.Time) time.Duration {
	decision := string(outcome.Decision.Reason)
	if step := outcome.Decision.Step; step != nil {
		decision += step.String()
	}
	if decision != p.decision {
		p.decision, p.since = decision, now
	}
	switch {
	case atRest(outcome):
		return restPeriod - (time.Duration(now.UnixNano())+p.phase)%restPeriod
	case outcome.Decision.Reason == plan.ReasonQueued: // It is woken when there is room.
		return queuedPeriod
	case !leads || silent(outcome):
		return longestRetry
	}
	return max(time.Millisecond, outcome.RecheckAfter(), min(longestRetry, now.Sub(p.since)/10))
}

// silent is a cluster with no step to take and no agent that answers. A lost network makes many at once, and
// the first answer wakes each.
func silent(outcome coordinate.Outcome) bool {
	answers := func(home plan.Home) bool { return home.Report != nil }
	return outcome.Decision.Step == nil && outcome.StepError == nil && !slices.ContainsFunc(outcome.Survey.Observation.Homes, answers)
}

// atRest is false where time alone can bring a step: the leader moves to its zone once that is steady, and a member
// that stays slow is replaced.
func atRest(outcome coordinate.Outcome) bool {
	if outcome.StepError != nil || outcome.Decision.Verdict != plan.Settled && outcome.Decision.Reason != plan.ReasonPaused {
		return false
	}
	zone := outcome.Survey.Spec.LeaderZone
	for _, home := range outcome.Survey.Observation.Homes {
		if home.Report.IsSlow() || zone != "" && home.Report.Leads() && home.Zone != zone {
			return false
		}
	}
	return true
}
