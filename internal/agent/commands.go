package agent

import (
	"context"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	// changeLimit matters because etcd silently drops a change that is proposed while another is unapplied.
	changeLimit = 7 * time.Second
	// defragmentLimit allows for the largest database that etcd advises, on a slow disk.
	defragmentLimit = 30 * time.Minute
)

func (a *Agent) command(ctx context.Context, r *run, work lifecycle.Command) error {
	link, err := a.linkTo(work.Via)
	if err != nil {
		return err
	}
	defer a.checkAll(ctx)
	if order, ok := work.Order.(member.AuthOrder); ok && r != nil {
		return a.setUsers(ctx, r, order.Auth, work.Gates)
	}
	ctx, cancel := context.WithTimeout(ctx, changeLimit)
	defer cancel()
	switch order := work.Order.(type) {
	case member.MembershipOrder:
		return link.Change(ctx, order)
	case member.DowngradeOrder:
		return link.Downgrade(ctx, order.Minor)
	case member.DisarmOrder:
		return link.Disarm(ctx, func(_ member.ID, alarm string) bool { return alarm == order.Alarm })
	}
	return errNotRunning
}

func (a *Agent) clearAlarms(ctx context.Context, work lifecycle.ClearAlarms) {
	ctx, cancel := context.WithTimeout(ctx, changeLimit)
	defer cancel()
	link, err := a.linkTo(work.Via)
	if err == nil {
		err = link.Disarm(ctx, func(raisedBy member.ID, _ string) bool { return raisedBy == work.RaisedBy })
	}
	if err != nil {
		a.log.Warn("the removed member's alarms may still be active", "error", err)
	}
}

func (a *Agent) setUsers(ctx context.Context, r *run, auth member.Auth, gates []member.Address) error {
	ctx, cancel := context.WithTimeout(ctx, agentapi.SetUsers.Timeout)
	defer cancel()
	key, err := pki.Dir(a.config.CertDir).Read(pki.TokenKey)
	if err != nil {
		return err
	}
	changes, err := r.link.UserChanges(ctx, auth, r.template.ClientTLS, func(user member.User) string { return pki.Password(key, user) })
	if err != nil {
		return fmt.Errorf("read etcd's users: %w", err)
	}
	defer a.lookAtClients()
	for _, change := range changes {
		_ = a.whileHeld(ctx, gates, 0, member.ReleaseOrder{Applied: true}, func() { err = change.Make(ctx) })
		if err != nil {
			return fmt.Errorf("change etcd's users: %w", err)
		}
	}
	return nil
}

// shrink compacts or defragments, and then waits for the new sizes for longer than a check would.
func (a *Agent) shrink(ctx context.Context, r *run, work func(context.Context) error) (lifecycle.Status, error) {
	if r == nil {
		return lifecycle.Status{}, errNotRunning
	}
	ctx, cancel := context.WithTimeout(ctx, defragmentLimit)
	defer cancel()
	defer a.check(ctx)
	if err := work(ctx); err != nil {
		return lifecycle.Status{}, err
	}
	return r.link.Status(ctx)
}
