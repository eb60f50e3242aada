package coordinate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// Coordinator steers one cluster. All progress is observed or stored, so it may die between any two
// calls, and two may run at once. Its one memory is how long members have been down; losing that
// only delays a replacement.
type Coordinator struct {
	platform  Platform
	downSince map[member.Name]time.Time
}

// New returns a coordinator. Its methods must not be called concurrently.
func New(platform Platform) *Coordinator {
	return &Coordinator{platform: platform, downSince: map[member.Name]time.Time{}}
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
	step := outcome.Decision.Step
	outcome.StepError = c.platform.Align(ctx, outcome.Survey, step)
	if step != nil && outcome.StepError == nil {
		outcome.StepError = c.take(ctx, outcome.Survey, step)
	}
	return outcome, nil
}

func (c *Coordinator) decide(ctx context.Context, freshness observe.Freshness) (Outcome, error) {
	survey, err := c.platform.Survey(ctx, freshness)
	if err != nil {
		clear(c.downSince)
		return Outcome{}, fmt.Errorf("observe the cluster: %w", err)
	}
	c.timeOutages(survey.Observation, time.Now())
	return Outcome{Survey: survey, Decision: plan.Next(survey.Spec, survey.Observation)}, nil
}

// timeOutages counts only time with a quorum, so that nobody is replaced the moment a long outage ends.
func (c *Coordinator) timeOutages(seen plan.Observation, now time.Time) {
	previous := c.downSince
	c.downSince = map[member.Name]time.Time{}
	if !plan.NewView(seen).Quorate() {
		return
	}
	for i, home := range seen.Homes {
		if home.Report.Healthy() {
			continue
		}
		since, known := previous[home.Name]
		if !known {
			since = now
		}
		c.downSince[home.Name] = since
		seen.Homes[i].DownFor = now.Sub(since)
	}
}

func (c *Coordinator) take(ctx context.Context, seen Survey, step plan.Step) error {
	fence := seen.Fence()
	switch step := step.(type) {
	case plan.CreateHomes:
		return c.platform.CreateHomes(ctx, step)
	case plan.RecordFounding:
		return c.platform.Found(ctx, step, member.Random[member.Token]())
	case plan.RecordClusterID:
		return c.platform.UpdateFounding(ctx, step.RecordIn)
	case plan.DeliverGrants:
		return deliver(ctx, seen, step)
	case plan.Restart:
		return c.platform.Restart(ctx, seen, step)
	case plan.Resize:
		return c.platform.Resize(ctx, seen, step)
	case plan.HandOff:
		order := member.HandOffOrder{Fence: fence, To: step.ToID, ForOld: step.Envoy != ""}
		return agentapi.Send(ctx, seen.Agents[cmp.Or(step.Envoy, step.From)], agentapi.HandOff, order)
	case plan.ChangeMembership:
		step.Order.Fence = fence
		return agentapi.Send(ctx, seen.Agents[step.Leader], agentapi.Membership, step.Order)
	case plan.SetAside:
		order := member.SetAsideOrder{Disk: step.Disk, Members: plan.NewView(seen.Observation).Members}
		return agentapi.Send(ctx, seen.Agents[step.Name], agentapi.SetAside, order)
	case plan.Drain:
		return agentapi.Send(ctx, seen.Agents[step.Name], agentapi.Drain, member.DrainOrder{Fence: fence, ID: step.ID, Final: step.Final, For: step.For})
	case plan.Retire:
		return c.platform.Retire(ctx, step.Name)
	case plan.Discard:
		return c.platform.Discard(ctx, step.Name)
	case plan.Park:
		return c.platform.Park(ctx, seen, step.Names)
	case plan.Wake:
		return c.platform.Wake(ctx, seen, step.Names)
	}
	return c.restore(ctx, seen, step)
}

func deliver(ctx context.Context, seen Survey, step plan.DeliverGrants) error {
	return atOnce(step.Grants, func(delivery plan.Delivery) error {
		delivery.Grant.Epoch = seen.epoch()
		return agentapi.Send(ctx, seen.Agents[delivery.To], agentapi.Grant, member.GrantOrder{Fence: seen.Fence(), Grant: delivery.Grant, Template: &seen.Template})
	})
}

// TellAll sends one order to several members at once.
func TellAll[In any](ctx context.Context, seen Survey, names []member.Name, route agentapi.Route[In, agentapi.Done], order In) error {
	return atOnce(names, func(name member.Name) error { return agentapi.Send(ctx, seen.Agents[name], route, order) })
}

func atOnce[T any](items []T, do func(T) error) (err error) {
	results := make(chan error)
	for _, item := range items {
		go func() { results <- do(item) }()
	}
	for range items {
		err = errors.Join(err, <-results)
	}
	return err
}
