package agent

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/agentapi"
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
	// bulkMemory is how long a large request is remembered.
	bulkMemory = time.Minute
	// divertTime lets callers that never rest come to the other gates.
	divertTime = 150 * time.Millisecond
	// restLimit covers a caller that rests for 0.3 s between two large requests, and the way there and back.
	restLimit = 400 * time.Millisecond
	exitLimit = 10 * time.Second
	// haltLimit is short, since a leader whose peers have gone waits in vain for a successor.
	haltLimit = 2 * time.Second
)

// awaitReplies is for a listener that is gRPC's own. Its first GOAWAY names no last call, and a ping follows it.
// A call that a client makes before it has answered that would fail at a cut.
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
		if a.gate.Flowing() {
			quiet = 0
			continue
		}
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

// awaitHangUps waits for a client that has not read its GOAWAY. If the agent exited, its next request would be answered
// with a reset. If the next member left, both could refuse one call, which gRPC sends again only once.
func (a *Agent) awaitHangUps(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	for a.gate.Connections() > 0 && ctx.Err() == nil {
		sleep(ctx, replyPoll)
	}
}

// stop returns once etcd has ended or, in the mode UntilRemoved, once its clients have gone.
func (a *Agent) stop(ctx context.Context, r *run, work lifecycle.Stop) {
	if r == nil {
		return
	}
	mode := work.Mode
	if mode == lifecycle.UntilRemoved && r.link.KeepDraining(ctx) != nil {
		mode = lifecycle.Gracefully
	}
	switch mode {
	case lifecycle.UntilRemoved:
		a.sendClientsAway(ctx, r, work.Gates, func() {})
		a.awaitHangUps(ctx)
	case lifecycle.Gracefully:
		a.sendClientsAway(ctx, r, work.Gates, r.link.Close)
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
func (a *Agent) sendClientsAway(ctx context.Context, r *run, gates []member.Address, hangUp func()) {
	r.seesClientsOff.Store(true)
	sleep(ctx, handshakeTime-time.Since(a.gate.Close()))
	ending, cancel := context.WithTimeout(ctx, replyLimit)
	a.gate.EndHTTP(ending)
	cancel()
	terminate := func() {
		a.gate.Unheard(true)
		r.process.Terminate()
		hangUp()
	}
	switch {
	case !r.template.ClientTLS || etcdproc.Splits(r.template):
		terminate()
		a.awaitReplies(ctx, r)
	case a.gate.SawBulk(bulkMemory) && len(gates) > 0:
		a.whileCallersWait(ctx, r, gates, terminate)
	default:
		terminate()
	}
	a.awaitShortCalls(ctx, r)
	a.gate.Cut()
}

// whileCallersWait is for the shared listener. Its one GOAWAY refuses every call that is on its way, and a client
// cannot send a large one again. A caller that waits, at another gate or for an answer from this one, has none on its way.
// The other gates come first, since a caller that never rests could ask again between its answer and the GOAWAY.
func (a *Agent) whileCallersWait(ctx context.Context, r *run, others []member.Address, terminate func()) {
	gates, hold := a.agentsAt(others), member.Random[member.RunID]()
	_ = everyGate(ctx, gates, agentapi.Hold, nothing, member.HoldOrder{HandOff: hold})
	sleep(ctx, divertTime)
	releaseAnswers := a.gate.HoldAnswers(holdLimit(r.template, 0))
	sleep(ctx, restLimit)
	terminate()
	a.awaitGoAway(ctx, r)
	releaseAnswers()
	sleep(ctx, callsPoll) // The clients read the GOAWAY.
	_ = everyGate(ctx, gates, agentapi.Release, nothing, member.ReleaseOrder{HandOff: hold})
}

func nothing[Order any](context.Context, Order) error { return nil }

// awaitGoAway ends when etcd has had time to send it.
func (a *Agent) awaitGoAway(ctx context.Context, r *run) {
	ctx, cancel := context.WithTimeout(ctx, quiesceLimit)
	defer cancel()
	for r.link.Listening() && ctx.Err() == nil {
		sleep(ctx, replyPoll)
	}
	sleep(ctx, callsPoll)
}
