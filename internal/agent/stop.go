package agent

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
)

const (
	// handshakeTime lets a connection that was just accepted come far enough to be sent GOAWAY.
	handshakeTime = 150 * time.Millisecond
	// callsLimit is etcd's own limit on draining: five seconds and two election timeouts.
	callsLimit = 7 * time.Second
	callsPoll  = 40 * time.Millisecond
	// replyLimit is how long a client may take to acknowledge GOAWAY.
	replyLimit = 2 * time.Second
	replyPoll  = 2 * time.Millisecond
	exitLimit  = 10 * time.Second
	// haltLimit is short, since a leader whose peers have gone waits in vain for a successor.
	haltLimit = 2 * time.Second
)

// awaitReplies is for clients with no TLS. etcd's first GOAWAY to them names no last call, and a ping follows
// it. A call that a client makes before it has answered that would fail at a cut, where with TLS it is tried again.
func (a *Agent) awaitReplies(ctx context.Context, r *run) {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	for r.link.Listening() && ctx.Err() == nil {
		a.gate.Unheard(true)
		sleep(ctx, replyPoll)
	}
	for a.gate.Unheard(false) > 0 && ctx.Err() == nil {
		sleep(ctx, replyPoll)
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

// stop returns once etcd has ended or, in the mode UntilRemoved, once its clients have gone.
func (a *Agent) stop(ctx context.Context, r *run, mode lifecycle.StopMode) {
	if r == nil {
		return
	}
	if mode == lifecycle.UntilRemoved && r.link.KeepDraining(ctx) != nil {
		mode = lifecycle.Gracefully
	}
	switch mode {
	case lifecycle.UntilRemoved:
		a.sendClientsAway(ctx, r, func() {})
	case lifecycle.Gracefully:
		a.sendClientsAway(ctx, r, r.link.Close)
		r.process.AwaitExit(exitLimit)
	case lifecycle.WithCluster:
		a.backups.Finish()
		fallthrough
	case lifecycle.AtOnce:
		if r.process.Terminate(); r.process.Effort().Frozen {
			r.process.Kill()
		}
		r.link.Close()
		r.process.AwaitExit(haltLimit)
	case lifecycle.Kill:
		r.process.Kill()
	case lifecycle.NotStopping:
	}
}

// sendClientsAway calls hangUp once etcd has been signalled, which waits for the agent's own calls too.
func (a *Agent) sendClientsAway(ctx context.Context, r *run, hangUp func()) {
	sleep(ctx, handshakeTime-time.Since(a.gate.Close()))
	a.gate.Unheard(true)
	r.process.Terminate()
	if hangUp(); !r.template.ClientTLS {
		a.awaitReplies(ctx, r)
	}
	a.awaitShortCalls(ctx, r)
	a.gate.Cut()
}
