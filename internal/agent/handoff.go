package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	// quiesceLimit bounds the wait for writes in flight, so that one slow call holds nobody for long.
	quiesceLimit = 400 * time.Millisecond
	leaderPoll   = 2 * time.Millisecond
	// maxLonger keeps a hold within the five seconds that clients commonly wait.
	maxLonger = 2 * time.Second
)

// heldGate is the hold that is in force.
type heldGate struct {
	handOff member.RunID
	release func()
	until   time.Time
}

// holdLimit outlasts raft's transfer window, which is one election timeout.
func holdLimit(template member.Template, longer time.Duration) time.Duration {
	return template.ElectionTimeout() + time.Second + min(longer, maxLonger)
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
	limit := holdLimit(r.template, order.Longer)
	a.mu.Lock()
	a.hold = heldGate{handOff: order.HandOff, release: a.gate.Hold(limit), until: time.Now().Add(limit)}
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
		a.mu.Lock()
		limit := max(holdLimit(r.template, 0), time.Until(a.hold.until))
		a.mu.Unlock()
		ctx, cancel := context.WithTimeout(ctx, limit)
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

func (a *Agent) handOff(ctx context.Context, r *run, work lifecycle.HandOff) error {
	link, err := a.linkTo(work.From)
	if err != nil || r == nil {
		return cmp.Or(err, errNotRunning)
	}
	ctx, cancel := context.WithTimeout(ctx, agentapi.Hold.Timeout+holdLimit(r.template, work.Longer))
	defer cancel()
	err = a.whileHeld(ctx, work.Gates, work.Longer, member.ReleaseOrder{Leader: work.To}, func() {
		// MoveLeader returns a tick after the transfer, which is too late to release on.
		go func() { _, _ = link.Maintenance.MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: uint64(work.To)}) }()
	})
	if a.check(ctx); err == nil {
		a.metrics.handOffs.Inc()
	}
	return err
}

// whileHeld does something while this gate and the others hold, and returns the result of releasing this one.
func (a *Agent) whileHeld(ctx context.Context, others []member.Address, longer time.Duration, release member.ReleaseOrder, do func()) error {
	gates := a.agentsAt(others)
	release.HandOff = member.Random[member.RunID]()
	_ = everyGate(ctx, gates, agentapi.Hold, a.holdGate, member.HoldOrder{HandOff: release.HandOff, Longer: longer}) // A gate that cannot be held blocks nothing.
	do()
	return everyGate(ctx, gates, agentapi.Release, a.releaseGate, release)
}
