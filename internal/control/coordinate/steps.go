package coordinate

import (
	"context"
	"fmt"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

// keepUp takes the steps for versions, space, corruption, certificates and users.
func (c *Coordinator) keepUp(ctx context.Context, seen Survey, step plan.Step) error {
	fence := seen.Fence()
	switch step := step.(type) {
	case plan.SetProgress:
		return c.platform.UpdateFounding(ctx, step.RecordIn)
	case plan.Downgrade:
		return agentapi.Send(ctx, seen.Agents[step.Leader], agentapi.Downgrade, member.DowngradeOrder{Fence: fence, Minor: step.Minor})
	case plan.Defragment:
		return agentapi.Send(ctx, seen.Agents[step.Name], agentapi.Defragment, member.DefragmentOrder{Fence: fence, ID: step.ID, Compact: step.Compact})
	case plan.Disarm:
		return agentapi.Send(ctx, seen.Agents[step.Leader], agentapi.Disarm, member.DisarmOrder{Fence: fence, Alarm: step.Alarm})
	case plan.Condemn:
		step.Order.Fence = fence
		return agentapi.Send(ctx, seen.Agents[step.Name], agentapi.Condemn, step.Order)
	case plan.AdvanceRotation:
		return c.platform.UpdateAuthority(ctx, func(a pki.Authority) (pki.Authority, error) { return a.Advance(step.Reached), nil })
	case plan.SetUsers:
		return c.setUsers(ctx, seen, step)
	}
	return fmt.Errorf("no way to %s", step)
}

func (c *Coordinator) setUsers(ctx context.Context, seen Survey, step plan.SetUsers) error {
	if err := c.platform.UpdateFounding(ctx, step.Begun); err != nil {
		return err
	}
	sent := agentapi.Send(ctx, seen.Agents[step.Leader], agentapi.SetUsers, member.AuthOrder{Fence: seen.Fence(), Auth: step.Auth})
	if err := c.platform.UpdateFounding(ctx, func(stored *plan.ClusterRecord) *plan.ClusterRecord { return step.Ended(stored, sent == nil) }); err != nil {
		return err
	}
	return sent
}
