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
	} {
		outcome := coordinate.Outcome{Decision: c.decision, StepError: c.failure}
		outcome.Decision.Reason = plan.ReasonRotating
		outcome.Survey.Observation.Homes = []plan.Home{{}, {Report: c.report}}
		if got := new(pace).next(outcome, true, time.Now()); got != c.want {
			t.Errorf("%s: the next pass is after %s, want %s", name, got, c.want)
		}
	}
}

func TestClustersThatComeToRestTogetherAreLookedAtInTurn(t *testing.T) {
	settled, now := coordinate.Outcome{Decision: plan.Decision{Verdict: plan.Settled}}, time.Unix(3000, 0)
	for phase, want := range map[time.Duration]time.Duration{0: 5 * time.Minute, time.Minute: 4 * time.Minute, 299 * time.Second: time.Second} {
		p := pace{phase: phase}
		if first, second := p.next(settled, true, now), p.next(settled, true, now.Add(want)); first != want || second != restPeriod {
			t.Errorf("with a phase of %s the waits are %s and %s, want %s and %s", phase, first, second, want, restPeriod)
		}
	}
}
