package coordinate

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// RecheckAfter is the longest that the next pass may wait if nothing is seen to change. It catches
// what comes with no event: a learner's progress, etcd's five-second rule for membership changes,
// and time limits.
func (o Outcome) RecheckAfter() time.Duration {
	switch {
	case agentapi.IsRefusal(o.StepError):
		return 250 * time.Millisecond
	case o.StepError != nil:
		return time.Second
	case o.Decision.Verdict == plan.Act:
		return 0
	case o.Decision.Verdict == plan.Wait && (o.Decision.Reason == plan.ReasonJoining || o.Decision.Reason == plan.ReasonAdopting):
		return 250 * time.Millisecond
	case o.Decision.Verdict == plan.Settled:
		return 5 * time.Second
	}
	return 2 * time.Second
}

// AwaitChange returns when an agent's report has changed since the survey, or the limit has passed.
func (s Survey) AwaitChange(ctx context.Context, limit time.Duration) {
	if limit > 0 {
		observe.AwaitChange(ctx, s.agentList(), s.Observation.Reports(), limit)
	}
}
