package coordinate

import (
	"context"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// restore takes the steps of backups and restores, and passes on any other.
func (c *Coordinator) restore(ctx context.Context, seen Survey, step plan.Step) error {
	switch step := step.(type) {
	case plan.RunTask:
		step.Task.Template = seen.Template
		_, err := agentapi.Task.Call(ctx, seen.Agents[step.Name], step.Task)
		return err
	case plan.SettleRestore:
		return c.platform.UpdateFounding(ctx, step.RecordIn)
	case plan.StartEpoch:
		grant := member.Grant{Token: step.Token, Epoch: seen.epoch(), Staged: true}
		return agentapi.Send(ctx, seen.Agents[step.Name], agentapi.StartEpoch, member.GrantOrder{Fence: seen.Fence(), Grant: grant, Template: &seen.Template})
	case plan.Supersede:
		return TellAll(ctx, seen, step.Names, agentapi.Supersede, member.SupersedeOrder{Epoch: step.Epoch})
	}
	return c.keepUp(ctx, seen, step)
}

func (s Survey) epoch() member.Epoch {
	if s.Observation.Founding == nil {
		return member.Epoch{}
	}
	return s.Observation.Founding.Epoch
}
