package gate

import (
	"bytes"
	"sync/atomic"
	"time"
)

// hold pauses the bytes of one direction. It costs one atomic load while it is not in force.
type hold struct {
	released atomic.Pointer[chan struct{}]
}

func (h *hold) delay(p *parcel) {
	if h.released.Load() != nil { // Thousands of held clients must not pin a whole buffer each.
		p.data = bytes.Clone(p.data)
		p.returnBuffer()
	}
	for released := h.released.Load(); released != nil; released = h.released.Load() {
		<-*released
	}
}

// Hold keeps the clients' bytes from etcd until release is called or the limit has passed.
// Answers go on flowing. A later hold takes the place of an earlier one.
func (g *Gate) Hold(limit time.Duration) (release func()) { return g.requests.begin(limit) }

// HoldAnswers is Hold for etcd's bytes. Requests go on flowing.
func (g *Gate) HoldAnswers(limit time.Duration) (release func()) {
	end := g.answers.begin(limit)
	return func() {
		g.lastFlow.note() // A large request may have stalled for want of a window, and now goes on.
		end()
	}
}

func (h *hold) begin(limit time.Duration) (release func()) {
	released := make(chan struct{})
	if earlier := h.released.Swap(&released); earlier != nil {
		close(*earlier)
	}
	release = func() {
		if h.released.CompareAndSwap(&released, nil) {
			close(released)
		}
	}
	time.AfterFunc(limit, release)
	return release
}
