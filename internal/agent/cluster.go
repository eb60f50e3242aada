package agent

import (
	"context"
	"fmt"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
	"quorate.dev/quorate/internal/wire/pki"
)

// asLeader makes a change to the whole cluster. Only the leader's agent does, so that two never race.
func (a *Agent) asLeader(ctx context.Context, fence member.Fence, change func(*run) error) error {
	if err := a.begin(fence); err != nil {
		return err
	}
	defer a.done()
	r := a.known().run
	if self := a.Report(); r == nil || !self.Leads() || !self.Healthy() {
		return agentapi.Refuse("%s is not the leader", a.config.Name)
	}
	defer a.check(ctx)
	return change(r)
}

func (a *Agent) obeyDisarm(ctx context.Context, order member.DisarmOrder) error {
	return a.asLeader(ctx, order.Fence, func(r *run) error {
		return r.link.Disarm(ctx, func(_ member.ID, alarm string) bool { return alarm == order.Alarm })
	})
}

func (a *Agent) obeyDowngrade(ctx context.Context, order member.DowngradeOrder) error {
	return a.asLeader(ctx, order.Fence, func(r *run) error { return r.link.Downgrade(ctx, order.Minor) })
}

// obeyUsers holds the gates for each change: etcd fails a request that was let in before one and is applied after it.
func (a *Agent) obeyUsers(ctx context.Context, order member.AuthOrder) error {
	return a.asLeader(ctx, order.Fence, func(r *run) error {
		key, err := pki.Dir(a.config.CertDir).Read(pki.TokenKey)
		if err != nil {
			return err
		}
		changes, err := r.link.UserChanges(ctx, order.Auth, r.template.ClientTLS, func(user member.User) string { return pki.Password(key, user) })
		if err != nil {
			return fmt.Errorf("read etcd's users: %w", err)
		}
		self, peers := a.survey(ctx, observe.Cached)
		for _, change := range changes {
			if err := a.whileHeld(ctx, a.gatesOf(self, peers), change); err != nil {
				return fmt.Errorf("change etcd's users: %w", err)
			}
		}
		return nil
	})
}

func (a *Agent) whileHeld(ctx context.Context, gates []agentapi.Agent, change etcdlink.UserChange) error {
	hold := member.HoldOrder{HandOff: member.Random[member.RunID]()}
	_ = everyGate(ctx, gates, agentapi.Hold, a.holdGate, hold) // A gate that cannot be held blocks nothing.
	err := change(ctx)
	_ = everyGate(ctx, gates, agentapi.Release, a.releaseGate, member.ReleaseOrder{HandOff: hold.HandOff, Applied: true})
	return err
}
