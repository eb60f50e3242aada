package coordinate

import (
	"cmp"
	"context"
	"fmt"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// take performs one step.
//
//nolint:gocyclo // One case for each step, so that the linter can tell if one is missing.
func (c *Coordinator) take(ctx context.Context, seen Survey, step plan.Step) error {
	fence := seen.Fence()
	post := func(letters ...Letter) error { return c.around.Post(ctx, seen, letters...) }
	switch step := step.(type) {
	case plan.RecordFounding:
		step.Founding.Token = cmp.Or(step.Founding.Token, c.around.NewToken())
		return c.platform.UpdateRoster(ctx, step.Edit)
	case plan.CreateHomes, plan.Retire, plan.Readmit, plan.AcceptClaims, plan.RecordClusterID, plan.SetProgress, plan.SetSpread, plan.SettleRestore,
		plan.RecordDemotion, plan.RecordPromotion:
		return c.platform.UpdateRoster(ctx, step.(plan.RosterStep).Edit)
	case plan.AdvanceRotation:
		return c.platform.AdvanceRotation(ctx, step)
	case plan.Inherit:
		return c.platform.Inherit(ctx, step)
	case plan.Restart:
		return c.platform.Restart(ctx, seen, step)
	case plan.Resize:
		return c.platform.Resize(ctx, seen, step)
	case plan.Discard:
		return c.platform.Discard(ctx, step.Name)
	case plan.Park:
		return c.platform.Park(ctx, seen, step.Names)
	case plan.Wake:
		return c.platform.Wake(ctx, seen, step.Names)
	case plan.DeliverGrants:
		return post(seen.grantLetters(step)...)
	case plan.HandOff:
		order := member.HandOffOrder{Fence: fence, To: step.ToID, ForOld: step.Envoy != ""}
		return post(To(cmp.Or(step.Envoy, step.From), agentapi.HandOff, order))
	case plan.ChangeMembership:
		step.Order.Fence = fence
		return post(To(step.Leader, agentapi.Membership, step.Order))
	case plan.SetAside:
		return post(To(step.Name, agentapi.SetAside, member.SetAsideOrder{Disk: step.Disk, Members: plan.NewView(seen.Observation).Members}))
	case plan.Drain:
		return post(To(step.Name, agentapi.Drain, member.DrainOrder{Fence: fence, ID: step.ID, Final: step.Final, For: step.For}))
	case plan.Downgrade:
		return post(To(step.Leader, agentapi.Downgrade, member.DowngradeOrder{Fence: fence, Minor: step.Minor}))
	case plan.Defragment:
		return post(To(step.Name, agentapi.Defragment, member.DefragmentOrder{Fence: fence, ID: step.ID, Compact: step.Compact}))
	case plan.Disarm:
		return post(To(step.Leader, agentapi.Disarm, member.DisarmOrder{Fence: fence, Alarm: step.Alarm}))
	case plan.Condemn:
		step.Order.Fence = fence
		return post(To(step.Name, agentapi.Condemn, step.Order))
	case plan.SetUsers:
		return c.setUsers(ctx, seen, step)
	case plan.RunTask:
		step.Task.Template = seen.Template
		return post(To(step.Name, agentapi.Task, step.Task))
	case plan.StartEpoch:
		return post(To(step.Name, agentapi.StartEpoch, member.StartEpochOrder(seen.grantOrder(member.Grant{Token: step.Token, Staged: true, Closed: step.Closed}))))
	case plan.Seal:
		return post(sealLetters(step)...)
	case plan.Demote:
		return post(ToAll(step.Names, agentapi.Demote, step.Order)...)
	case plan.Follow:
		return post(ToAll(step.Names, agentapi.Follow, member.FollowOrder{Following: step.Following})...)
	case plan.StartVoters:
		return post(ToAll(step.Names, agentapi.StartEpoch, member.StartEpochOrder(seen.grantOrder(member.Grant{Token: step.Token, Staged: true})))...)
	case plan.InstallCopies:
		step.Task.Template = seen.Template
		return post(ToAll(step.Names, agentapi.Task, step.Task)...)
	case plan.Supersede:
		return post(ToAll(step.Names, agentapi.Supersede, member.SupersedeOrder{Epoch: step.Epoch})...)
	}
	return fmt.Errorf("no way to %s", step)
}

func (c *Coordinator) setUsers(ctx context.Context, seen Survey, step plan.SetUsers) error {
	if err := c.platform.UpdateRoster(ctx, step.Begun); err != nil {
		return err
	}
	sent := c.around.Post(ctx, seen, To(step.Leader, agentapi.SetUsers, member.AuthOrder{Fence: seen.Fence(), Auth: step.Auth}))
	return cmp.Or(c.platform.UpdateRoster(ctx, func(r *plan.Roster) { step.Ended(r, sent == nil) }), sent)
}

func sealLetters(step plan.Seal) (letters []Letter) {
	for i, name := range step.Names {
		letters = append(letters, To(name, agentapi.Seal, member.SealOrder{Token: step.Tokens[i], Request: step.Request}))
	}
	return letters
}

func (s Survey) grantLetters(step plan.DeliverGrants) (letters []Letter) {
	for _, delivery := range step.Grants {
		letters = append(letters, To(delivery.To, agentapi.Grant, s.grantOrder(delivery.Grant)))
	}
	return letters
}

func (s Survey) grantOrder(grant member.Grant) member.GrantOrder {
	grant.Epoch = s.epoch()
	return member.GrantOrder{Fence: s.Fence(), Grant: grant, Template: &s.Template}
}

func (s Survey) epoch() member.Epoch {
	if s.Observation.Founding == nil {
		return member.Epoch{}
	}
	return s.Observation.Founding.Epoch
}
