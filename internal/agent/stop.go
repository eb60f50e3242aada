package agent

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
)

const (
	// handshakeTime lets a connection that was just accepted come far enough to be sent GOAWAY.
	handshakeTime = 150 * time.Millisecond
	// callsLimit is etcd's own limit on draining: five seconds and two election timeouts.
	callsLimit = 7 * time.Second
	callsPoll  = 40 * time.Millisecond
	exitLimit  = 10 * time.Second
	// haltLimit is short, since a leader whose peers have gone waits in vain for a successor.
	haltLimit = 2 * time.Second
)

// stopGracefully has etcd send GOAWAY, and cuts lingering streams once no short call is in flight.
func (a *Agent) stopGracefully(ctx context.Context) {
	if r := a.known().run; r != nil {
		a.sendClientsAway(ctx, r, stopping)
		a.awaitExit(r)
	}
}

// stopOnceRemoved is stopGracefully for a member that is removed next. etcd stops raft only when its last
// stream has ended, so one that the agent keeps open lets the member vote for some seconds more.
func (a *Agent) stopOnceRemoved(ctx context.Context) {
	r := a.known().run
	if r == nil || r.link.KeepDraining(ctx) != nil {
		a.stopGracefully(ctx)
		return
	}
	a.sendClientsAway(ctx, r, keptDraining)
	a.reach(r, keptClientless)
	for votes := true; votes && sleep(ctx, turnRetry); {
		check, cancel := context.WithTimeout(ctx, checkTimeout)
		votes = r.link.FollowsAQuorum(check)
		cancel()
	}
	a.reach(r, stopping)
	a.awaitExit(r)
}

func (a *Agent) reach(r *run, stage farewell) {
	a.update(func(f *facts) {
		if f.run == r {
			f.farewell = stage
		}
	})
}

func (a *Agent) sendClientsAway(ctx context.Context, r *run, stage farewell) {
	sleep(ctx, handshakeTime-time.Since(a.gate.Close()))
	a.reach(r, stage)
	r.process.Terminate()
	if stage == stopping {
		r.link.Close()
	}
	if a.known().answered && a.gate.Connections() > 0 {
		a.awaitShortCalls(ctx, r)
	}
	a.gate.Cut()
}

func (a *Agent) awaitExit(r *run) {
	r.link.Close()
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
	a.terminate()
}

func (a *Agent) terminate() {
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

// shutDown is halt for when the whole cluster stops, so that no peer will back up its last writes.
func (a *Agent) shutDown() {
	a.update(func(f *facts) { f.halted = true })
	a.gate.Close()
	a.gate.Cut()
	a.backups.Finish()
	a.terminate()
}

// halt stops etcd with no turn, and keeps it stopped.
func (a *Agent) halt() {
	a.update(func(f *facts) { f.halted = true })
	a.terminate()
}
