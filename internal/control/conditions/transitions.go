package conditions

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Date gives each condition the time since which it has had its status, and returns the transitions
// to pass in next time.
func Date(all []Condition, previous []member.Transition, now time.Time) (transitions []member.Transition) {
	for i := range all {
		c := &all[i]
		c.At = now.Truncate(time.Second)
		for _, before := range previous {
			if before.Type == c.Type && before.Status == c.Status {
				c.At = before.At
			}
		}
		transitions = append(transitions, c.Transition)
	}
	return transitions
}

// Remembered returns the transitions that the agents on hosts hold. The leader's count, since an agent
// that was cut off has dated what it saw alone. If the leader has none, the latest do.
func Remembered(seen plan.Observation) (transitions []member.Transition) {
	var latest time.Time
	if leader := plan.NewView(seen).Leader; leader != nil && leader.Report.Transitions != nil {
		return leader.Report.Transitions
	}
	for _, report := range seen.Reports() {
		if report != nil {
			for _, transition := range report.Transitions {
				if transition.At.After(latest) {
					transitions, latest = report.Transitions, transition.At
				}
			}
		}
	}
	return transitions
}

// Kept reports whether every agent that answers would keep the transitions current if it came to
// coordinate. Under an older one they would go stale unnoticed.
func Kept(seen plan.Observation) bool {
	return !slices.ContainsFunc(seen.Reports(), func(r *member.Report) bool {
		return r != nil && !slices.Contains(r.Capabilities, member.KeepsTransitions)
	})
}
