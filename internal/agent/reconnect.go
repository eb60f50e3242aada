package agent

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// refusalLimit is well past the five seconds that etcd wants its members connected before it changes
	// the member list. A coordinator asks again within refusalGap.
	refusalLimit = 20 * time.Second
	refusalGap   = 10 * time.Second
)

// refusals times how long etcd has gone on calling its peers disconnected.
type refusals struct{ first, last time.Time }

// persist notes one more, and reports whether they have lasted too long. It then starts over.
func (r *refusals) persist(now time.Time) bool {
	if now.Sub(r.last) > refusalGap {
		r.first = now
	}
	if r.last = now; now.Sub(r.first) < refusalLimit {
		return false
	}
	*r = refusals{}
	return true
}

// reconnect restarts etcd in its turn. etcd marks a peer inactive at any failed send, even one that fails
// after the peer has reconnected, and only a new connection clears the mark. Until then it adds no member.
func (a *Agent) reconnect(ctx context.Context) {
	if a.begin(member.Fence{}) != nil {
		return
	}
	// If it gets no turn, the refusals go on and bring it back here.
	_ = a.leaveThen(ctx, withAllOthersHealthy, func(ctx context.Context) {
		a.log.Warn("etcd takes a healthy peer for disconnected, and is restarted")
		a.stopGracefully(ctx)
	})
}
