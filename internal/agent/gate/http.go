package gate

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

// A stopping etcd drains its listeners one after the other, and its HTTP gateway is a client of its gRPC listener.
// So HTTP connections must end before etcd is signalled, and the gate must end them. It cannot read them, but
// can tell who spoke last.

const (
	// idleAfter is the silence that shows that a client is not about to send its next request, on a busy machine too.
	idleAfter = 400 * time.Millisecond
	// answerTime lets etcd finish a request. In HTTP/2, the first that it sends after one need not be the answer.
	answerTime = 400 * time.Millisecond
)

// EndHTTP ends each HTTP connection of a closed gate between two requests. What is left when ctx ends is cut.
func (g *Gate) EndHTTP(ctx context.Context) {
	var group sync.WaitGroup
	g.each(func(l *link) {
		if l.http {
			group.Go(func() { l.endBetweenRequests(ctx) })
		}
	})
	group.Wait()
}

func (l *link) endBetweenRequests(ctx context.Context) {
	l.ending.Store(true)
	idle := time.NewTicker(idleAfter)
	defer idle.Stop()
	for {
		select {
		case <-l.ended:
			return
		case <-ctx.Done():
			l.cut()
			return
		case <-idle.C:
			if !l.asking.Load() && l.ending.Swap(false) {
				l.cut()
				return
			}
		}
	}
}

// beforeAnswer keeps the last answer back until etcd has closed. The client then gets it in one write with TLS's
// farewell, and cannot send another request in between.
func (l *link) beforeAnswer() {
	if l.asking.Store(false); l.ending.Load() && l.ending.Swap(false) {
		time.Sleep(answerTime)
		l.cut()
		_ = l.etcd.SetReadDeadline(time.Now().Add(flushLimit / 2))
		rest, _ := io.ReadAll(io.LimitReader(l.etcd, bufferSize)) // The pump takes what is left, and meets any error again.
		_ = l.etcd.SetReadDeadline(time.Time{})
		l.answers.data = slices.Concat(l.answers.data, rest)
	}
}
