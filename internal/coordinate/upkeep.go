package coordinate

import (
	"context"
	"fmt"

	"quorate.dev/quorate/internal/agentapi"
	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/pki"
	"quorate.dev/quorate/internal/plan"
)

// keepUp takes the steps for versions, space, corruption, certificates and users.
func (c *Coordinator) keepUp(ctx context.Context, seen Survey, step plan.Step) error {
	fence := seen.Fence()
	switch step := step.(type) {
	case plan.SetCourse:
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

// setUsers first voids the record, since users that are half changed match neither spec.
func (c *Coordinator) setUsers(ctx context.Context, seen Survey, step plan.SetUsers) error {
	void := step.Record
	void.To.Users, step.Record.From.Users = "changing", "changing"
	if err := c.platform.UpdateFounding(ctx, void.RecordIn); err != nil {
		return err
	}
	if err := agentapi.Send(ctx, seen.Agents[step.Leader], agentapi.SetUsers, member.AuthOrder{Fence: seen.Fence(), Auth: step.Auth}); err != nil {
		return err
	}
	return c.platform.UpdateFounding(ctx, step.Record.RecordIn)
}
