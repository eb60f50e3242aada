package agent

import (
	"context"
	"errors"
	"time"

	"quorate.dev/quorate/internal/agentapi"
	"quorate.dev/quorate/internal/disk"
	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/observe"
	"quorate.dev/quorate/internal/quorum"
)

const (
	turnRetry = 100 * time.Millisecond
	// lastCall is how long before its grace period ends a member stops with no turn.
	lastCall = 10 * time.Second
	// handshakeTime lets a connection that was just accepted come far enough to be sent GOAWAY.
	handshakeTime = 150 * time.Millisecond
	// callsLimit is etcd's own limit on draining: five seconds and two election timeouts.
	callsLimit = 7 * time.Second
	callsPoll  = 40 * time.Millisecond
	exitLimit  = 10 * time.Second
	// haltLimit is short, since a leader whose peers have gone waits in vain for a successor.
	haltLimit = 2 * time.Second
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

// stopGracefully has etcd send GOAWAY, and cuts lingering streams once no short call is in flight.
func (a *Agent) stopGracefully(ctx context.Context) {
	f := a.known()
	r := f.run
	if r == nil {
		return
	}
	sleep(ctx, handshakeTime-time.Since(a.gate.Close()))
	r.process.Terminate()
	r.link.Close()
	if f.answered && a.gate.Connections() > 0 {
		a.awaitShortCalls(ctx, r)
	}
	a.gate.Cut()
	r.process.AwaitExit(exitLimit)
	a.ended(r, r.process.Exit())
	if !a.disk.Wiped() {
		a.store(func(s *disk.State) { s.StoppedAt = time.Now() })
	}
}

func (a *Agent) awaitShortCalls(ctx context.Context, r *run) {
	ctx, cancel := context.WithTimeout(ctx, callsLimit)
	defer cancel()
	// A call that crossed the GOAWAY may not be counted yet, so one quiet look is not enough.
	for quiet := 0; quiet < 2 && a.gate.Connections() > 0 && sleep(ctx, callsPoll); {
		select {
		case <-r.process.Done():
			return
		default:
		}
		if r.link.Listening() {
			continue
		}
		if metrics, err := r.link.Metrics(ctx); err == nil && metrics.ShortCalls() > 0 {
			quiet = 0
		} else {
			quiet++
		}
	}
}

// stopAtOnce is for an etcd that is frozen, or whose peers all stop with it.
func (a *Agent) stopAtOnce() {
	a.update(func(f *facts) { f.leaving = f.leaving || !f.halted })
	r := a.known().run
	if r == nil {
		return
	}
	a.gate.Close()
	if r.process.Terminate(); r.process.Effort().Frozen {
		r.process.Kill()
	}
	r.link.Close()
	a.gate.Cut()
	r.process.AwaitExit(haltLimit)
	a.ended(r, r.process.Exit())
}

// halt stops etcd with no turn, and keeps it stopped.
func (a *Agent) halt() {
	a.update(func(f *facts) { f.halted = true })
	a.stopAtOnce()
}
