package agent

import (
	"context"
	"errors"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

func (a *Agent) route() {
	agentapi.Report.Handle(a.api, a.serveReport)
	agentapi.NextReport.Handle(a.api, a.serveNextReport)
	agentapi.Hash.Handle(a.api, a.serveHash)
	agentapi.Task.Handle(a.api, a.serveTask)
	agentapi.Clients.Handle(a.api, func(context.Context, agentapi.Done) ([]member.Traffic, error) { return a.gate.Traffic(), nil })
	agentapi.HandleOrder(a.api, agentapi.Hold, a.holdGate)
	agentapi.HandleOrder(a.api, agentapi.Release, a.releaseGate)
	agentapi.HandleOrder(a.api, agentapi.DeleteSetAside, a.deleteSetAside)
	obey(a, agentapi.Seal)
	obey(a, agentapi.Lift)
	obey(a, agentapi.Demote)
	obey(a, agentapi.Follow)
	obey(a, agentapi.Grant)
	obey(a, agentapi.StartEpoch)
	obey(a, agentapi.Supersede)
	obey(a, agentapi.Restart)
	obey(a, agentapi.Drain)
	obey(a, agentapi.Resume)
	obey(a, agentapi.HandOff)
	obey(a, agentapi.Membership)
	obey(a, agentapi.SetAside)
	obey(a, agentapi.Shutdown)
	obey(a, agentapi.Wake)
	obey(a, agentapi.Defragment)
	obey(a, agentapi.Disarm)
	obey(a, agentapi.Downgrade)
	obey(a, agentapi.Condemn)
	obey(a, agentapi.SetUsers)
}

// obey passes a route's orders to the lifecycle. An order goes on even if its caller hangs up.
func obey[In member.Order](a *Agent, route agentapi.Route[In, agentapi.Done]) {
	agentapi.HandleOrder(a.api, route, func(ctx context.Context, order In) error {
		answered := make(chan lifecycle.Answer, 1)
		a.mu.Lock()
		a.lastTicket++
		ticket := a.lastTicket
		a.callers[ticket] = answered
		a.mu.Unlock()
		a.step(lifecycle.Ordered{Ticket: ticket, Order: order})
		select {
		case answer := <-answered:
			if refusal, refused := errors.AsType[lifecycle.Refusal](answer.Err); refused {
				return agentapi.Refuse("%s", refusal)
			} else if answer.Durable {
				return a.disk.Save()
			}
			return answer.Err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
