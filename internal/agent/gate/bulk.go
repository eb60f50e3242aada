package gate

import (
	"sync/atomic"
	"time"
)

const (
	// bulkSize is somewhat less than the 256 KiB that a gRPC client keeps of a request in order to send it again.
	bulkSize = 200 << 10
	// fullRead is less than any whole packet. A smaller read is the end of a request.
	fullRead = 1000

	// flowSize bytes in a row are part of a large message, and flowPause is longer than its sender waits for a window.
	flowSize  = 8 << 10
	flowPause = 250 * time.Millisecond
)

var began = time.Now()

// moment is when something last happened, on the monotonic clock.
type moment struct{ sinceBegan atomic.Int64 }

func (m *moment) note() { m.sinceBegan.Store(int64(time.Since(began))) }

func (m *moment) within(span time.Duration) bool {
	at := time.Duration(m.sinceBegan.Load())
	return at != 0 && time.Since(began)-at < span
}

func (g *Gate) measureRequest(l *link, read int) {
	if l.burst += read; l.burst >= flowSize {
		g.lastFlow.note()
	}
	if l.burst >= bulkSize {
		g.lastBulk.note()
	}
	if read < fullRead {
		l.burst = 0
	}
}

func (g *Gate) measureAnswer(read int) {
	if read >= flowSize {
		g.lastFlow.note()
	}
}

// SawBulk reports whether, within the last span, a client has sent a request that it may be unable to send again.
func (g *Gate) SawBulk(span time.Duration) bool { return g.lastBulk.within(span) }

// Flowing reports whether a large message is on its way, or an answer waits for a slow reader. etcd counts a call
// only from when it has the whole request until it has queued the answer.
func (g *Gate) Flowing() (flowing bool) {
	g.each(func(l *link) { flowing = flowing || l.backlogged() })
	return flowing || g.lastFlow.within(flowPause)
}

// backlogged reports whether the kernel holds a large answer that the client has not taken.
func (l *link) backlogged() (backlogged bool) {
	if socket, err := l.client.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) { backlogged = unsent(fd) >= flowSize })
	}
	return backlogged
}
