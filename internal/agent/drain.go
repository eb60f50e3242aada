package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// obeyDrain moves the clients away. Only a stopping etcd sends GOAWAY, so one that has clients is
// restarted behind the closed gate.
func (a *Agent) obeyDrain(ctx context.Context, order member.DrainOrder) error {
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	closeGate := func() {
		maintenance := &disk.Maintenance{}
		if order.For > 0 {
			maintenance.Until = time.Now().Add(order.For)
		}
		a.store(func(s *disk.State) { s.Maintenance = maintenance })
	}
	switch self := a.Report(); {
	case self.ID != order.ID || self.ID == 0:
		a.done()
		return agentapi.Refuse("%s is not the member %s", self.Name, order.ID)
	case !a.gate.IsOpen():
		defer a.done()
		closeGate()
		return nil
	}
	return a.leaveThen(ctx, withAnotherServing, func(ctx context.Context) {
		switch a.gate.Close(); {
		case a.gate.Connections() == 0:
		case order.Final:
			a.stopOnceRemoved(ctx)
		default:
			a.stopGracefully(ctx)
		}
		closeGate()
	})
}

func withAnotherServing(self *member.Report, peers []*member.Report) error {
	if !slices.ContainsFunc(peers, func(r *member.Report) bool { return r.State == member.Serving }) {
		return fmt.Errorf("%s is the last member that serves clients", self.Name)
	}
	return quorum.MayLeave(self, peers)
}

func (a *Agent) obeyResume(ctx context.Context, order member.ResumeOrder) error {
	if err := a.begin(member.Fence{}); err != nil {
		return err
	}
	defer a.done()
	if a.disk.State().ID != order.ID {
		return agentapi.Refuse("%s is not the member %s", a.config.Name, order.ID)
	}
	err := a.disk.Update(func(s *disk.State) { s.Maintenance = nil })
	a.check(ctx)
	return err
}
