package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// heldGate is the hold that is in force.
type heldGate struct {
	handOff member.RunID
	release func()
}

// holdLimit outlasts raft's transfer window, which is one election timeout.
func holdLimit(template member.Template) time.Duration {
	return template.ElectionTimeout() + time.Second
}

// gatesOf lists the other agents whose members follow the leader.
func (a *Agent) gatesOf(leader *member.Report, peers []*member.Report) []agentapi.Agent {
	var gates []agentapi.Agent
	for _, peer := range peers {
		entry, _ := leader.Members.Find(peer.ID)
		address, err := member.AddressOfPeer(entry.PeerURL)
		if err == nil && peer.Leader == leader.ID && !entry.Learner && !peer.Agentless && peer.Name != a.config.Name {
			gates = append(gates, a.peers.At(address.Agent()))
		}
	}
	return gates
}

// everyGate gives an order to the other gates and to this one at once, and returns this one's result.
func everyGate[In any](ctx context.Context, gates []agentapi.Agent, route agentapi.Route[In, agentapi.Done], own func(context.Context, In) error, order In) error {
	var group sync.WaitGroup
	defer group.Wait()
	for _, gate := range gates {
		group.Go(func() { _ = agentapi.Send(ctx, gate, route, order) })
	}
	return own(ctx, order)
}

// holdGate pauses the clients, and returns once the writes that got through have been applied.
func (a *Agent) holdGate(ctx context.Context, order member.HoldOrder) error {
	r := a.known().run
	if r == nil {
		return nil
	}
	a.mu.Lock()
	a.hold = heldGate{handOff: order.HandOff, release: a.gate.Hold(holdLimit(r.template))}
	a.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, quiesceLimit)
	defer cancel()
	for a.gate.Connections() > 0 {
		// The read takes a round of raft, in which etcd picks up the last bytes that got through.
		if err := r.link.Barrier(ctx); err != nil {
			return fmt.Errorf("wait for writes in flight: %w", err)
		}
		if metrics, err := r.link.Metrics(ctx); err != nil || metrics.Writes() == 0 {
			return err
		}
	}
	return nil
}

// releaseGate ends a hold once this member knows the new leader. Until then the hold stays, and expires.
func (a *Agent) releaseGate(ctx context.Context, order member.ReleaseOrder) error {
	if r := a.known().run; r != nil && order.Leader != 0 {
		ctx, cancel := context.WithTimeout(ctx, holdLimit(r.template))
		defer cancel()
		for {
			if status, err := r.link.Status(ctx); err == nil && status.Leader == order.Leader {
				break
			}
			if !sleep(ctx, leaderPoll) {
				return errors.New("the transfer timed out")
			}
		}
	}
	if r := a.known().run; r != nil && order.Applied {
		ctx, cancel := context.WithTimeout(ctx, quiesceLimit)
		defer cancel()
		_ = r.link.Barrier(ctx) // A member that cannot catch up holds nobody for that.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.hold.handOff == order.HandOff && a.hold.release != nil {
		a.hold.release()
	}
	a.checkNow.send()
	return nil
}
