package coordinate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/observe"
)

// Coordinator steers one cluster. All progress is observed or stored, so it may die between any two
// calls, and two may run at once. Its one memory is how long members have been down; losing that
// only delays a replacement.
type Coordinator struct {
	platform  Platform
	around    Surroundings
	downSince map[member.Name]outage
}

type outage struct {
	since time.Time
	// refused is set if the platform would not run the member, which says nothing against its disk or its node.
	refused bool
}

// Surroundings are all that a coordinator touches besides its platform.
type Surroundings struct {
	Now      func() time.Time
	NewToken func() member.Token
	// Post delivers the letters at once, and returns when each is answered or has failed.
	Post func(context.Context, Survey, ...Letter) error
	// Plan is nil for plan.Next. An operator's also weighs its other clusters.
	Plan func(plan.Spec, plan.Observation) plan.Decision
}

// New returns a coordinator. Its methods must not be called concurrently.
func New(platform Platform) *Coordinator { return NewAmong(platform, nil) }

// NewAmong is New with a given Surroundings.Plan.
func NewAmong(platform Platform, next func(plan.Spec, plan.Observation) plan.Decision) *Coordinator {
	return NewIn(platform, Surroundings{Now: time.Now, NewToken: member.Random[member.Token], Post: Post, Plan: next})
}

// NewIn is New with a given clock and network.
func NewIn(platform Platform, around Surroundings) *Coordinator {
	if around.Plan == nil {
		around.Plan = plan.Next
	}
	return &Coordinator{platform: platform, around: around, downSince: map[member.Name]outage{}}
}

// Outcome is what one pass saw and did.
type Outcome struct {
	Survey   Survey
	Decision plan.Decision
	// StepError is why the step was not taken. An agentapi.Refusal is a wait, not a failure.
	StepError error
}

// Pass observes, plans, and takes at most one step. It fails only if there is nothing to plan on.
func (c *Coordinator) Pass(ctx context.Context) (Outcome, error) {
	outcome, err := c.decide(ctx, observe.Cached)
	if err == nil && outcome.Decision.Step != nil {
		outcome, err = c.decide(ctx, observe.Fresh)
	}
	if err != nil {
		return Outcome{}, err
	}
	blockers, err := c.platform.Align(ctx, outcome.Survey, outcome.Decision.Step)
	outcome = outcome.Blocked(blockers...)
	if outcome.StepError = err; err == nil && outcome.Decision.Step != nil {
		outcome.StepError = c.take(ctx, outcome.Survey, outcome.Decision.Step)
	}
	return outcome, nil
}

// Blocked is the outcome that there would have been if the survey had seen the blockers.
func (o Outcome) Blocked(blockers ...plan.Blocker) Outcome {
	if len(blockers) > 0 {
		o.Survey.Observation.Blockers = slices.Concat(o.Survey.Observation.Blockers, blockers)
		o.Decision = plan.Next(o.Survey.Spec, o.Survey.Observation)
	}
	return o
}

func (c *Coordinator) decide(ctx context.Context, freshness observe.Freshness) (Outcome, error) {
	survey, err := c.platform.Survey(ctx, freshness)
	if err != nil {
		clear(c.downSince)
		return Outcome{}, fmt.Errorf("observe the cluster: %w", err)
	}
	c.timeOutages(survey.Observation, c.around.Now())
	decision := c.around.Plan(survey.Spec, survey.Observation)
	survey.Observation.Queued = decision.Queued // So that it holds when the survey is weighed again.
	return Outcome{Survey: survey, Decision: decision}, nil
}

// timeOutages counts only time with a quorum, so that nobody is replaced the moment a long outage ends.
// Likewise the count begins again once the platform stops refusing a member.
func (c *Coordinator) timeOutages(seen plan.Observation, now time.Time) {
	previous := c.downSince
	c.downSince = map[member.Name]outage{}
	if !plan.NewView(seen).Quorate() {
		return
	}
	for i, home := range seen.Homes {
		if home.Report.Healthy() {
			continue
		}
		down, known := previous[home.Name]
		refused := home.Problem.Kind == plan.BadTemplate
		if !known || down.refused && !refused {
			down.since = now
		}
		c.downSince[home.Name] = outage{since: down.since, refused: refused}
		seen.Homes[i].DownFor = now.Sub(down.since)
	}
}
