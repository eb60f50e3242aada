package agent

import (
	"context"
	"errors"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

const (
	turnRetry = 100 * time.Millisecond
	// lastCall is how long before its grace period ends a member stops with no turn.
	lastCall = 10 * time.Second
)

// Leave is what SIGTERM does: wait for a turn, go through the leaving sequence, and keep etcd stopped.
// It returns early if the member is shut down meanwhile.
func (a *Agent) Leave(ctx context.Context) {
	a.update(func(f *facts) {
		if f.terminating = true; f.turn == "" {
			f.turn = member.TurnWanted
		}
	})
	patience, cancel := context.WithTimeout(ctx, member.GracePeriod-lastCall)
	defer cancel()
	for a.busy.take(patience) {
		err := a.leaveInTurn(patience)
		a.update(func(f *facts) {
			if f.halted = f.halted || err == nil; err != nil {
				f.turnDetail = "waiting for its turn to stop: " + err.Error()
			}
		})
		a.done()
		if err == nil {
			return
		}
		sleep(patience, turnRetry)
	}
	if ctx.Err() == nil {
		a.log.Warn("the grace period is ending, so etcd stops with no turn")
		a.update(func(f *facts) { f.leaving, f.halted = true, true })
		if err := a.handOffIfLeader(ctx); err != nil {
			a.log.Warn("no hand-off", "error", err)
		}
		a.stopGracefully(ctx)
	}
}

func (a *Agent) leaveInTurn(ctx context.Context) error {
	if !a.needsTurn() {
		a.stopAtOnce()
		return nil
	}
	if err := a.takeTurn(ctx, quorum.MayLeave); err != nil {
		return err
	}
	if err := a.stepBack(ctx, quorum.MayLeave); err != nil {
		return err
	}
	a.stopGracefully(context.WithoutCancel(ctx))
	return nil
}

// needsTurn reports whether etcd may be voting. One that does not answer may be, unless it is frozen.
func (a *Agent) needsTurn() bool {
	f := a.known()
	return f.run != nil && !f.halted && (f.check.answered || !f.run.process.Effort().Frozen)
}

// stepBack is the part of leaving that can be undone: turn unready, wait for load balancers, hand off.
func (a *Agent) stepBack(ctx context.Context, may verdict) error {
	a.update(func(f *facts) { f.leaving = true })
	if r := a.known().run; r != nil && a.gate.IsOpen() {
		select {
		case <-time.After(r.template.DrainDelay):
		case <-r.process.Done():
			return nil
		case <-ctx.Done():
		}
	}
	// Another member may have failed during the wait.
	if err := a.judge(ctx, may, observe.Fresh); err != nil {
		a.log.Warn("giving up the turn", "reason", err)
		return err
	}
	err := a.handOffIfLeader(ctx)
	if errors.Is(err, errNoSuccessor) {
		return nil
	}
	if err != nil {
		return agentapi.Refuse("the hand-off failed: %v", err)
	}
	return nil
}
