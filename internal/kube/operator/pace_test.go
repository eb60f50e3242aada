package operator

import (
	"errors"
	"testing"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func TestOnlyAClusterThatCanMakeNoProgressIsLookedAtSeldom(t *testing.T) {
	waits, acts := plan.Decision{Verdict: plan.Wait}, plan.Decision{Verdict: plan.Act, Step: plan.Discard{Name: "m-0"}}
	for name, c := range map[string]struct {
		decision plan.Decision
		failure  error
		report   *member.Report
		want     time.Duration
	}{
		"no agent answers":           {waits, nil, nil, longestRetry},
		"one answers":                {waits, nil, &member.Report{}, 2 * time.Second},
		"a step needs no agent":      {acts, nil, nil, time.Millisecond},
		"an object could not be set": {waits, errors.New("no"), nil, time.Second},
		"at rest":                    {plan.Decision{Verdict: plan.Settled}, nil, &member.Report{}, restPeriod},
	} {
		outcome := coordinate.Outcome{Decision: c.decision, StepError: c.failure}
		outcome.Decision.Reason = plan.ReasonRotating
		outcome.Survey.Observation.Homes = []plan.Home{{}, {Report: c.report}}
		if got := new(pace).next(outcome, true, time.Now()); got != c.want {
			t.Errorf("%s: the next pass is after %s, want %s", name, got, c.want)
		}
	}
}
