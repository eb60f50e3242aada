// Package gate is the TCP pass-through before etcd's private client sockets. It reads no more than a TLS
// hello, so TLS stays end to end for every client that has it. It can be closed to new clients, cut, and held.
package gate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	// acceptPause rides out a shortage of file descriptors.
	acceptPause = 50 * time.Millisecond
	// flushLimit is how long etcd's last answers may take to reach a client that is being cut.
	flushLimit = time.Second
)

// Gate is closed until it is opened.
type Gate struct {
	address            string
	requests, answers  hold
	lastBulk, lastFlow moment
	places             places
	plain              plainClients
	meters             meters

	mu         sync.Mutex
	sockets    Sockets
	listener   net.Listener
	links      map[*link]struct{}
	lastAccept time.Time
}

// New returns a gate on a TCP address, for at most limit connections at once.
func New(address string, limit int) *Gate {
	return &Gate{address: address, links: map[*link]struct{}{}, places: places{limit: int64(limit)}}
}

// Route says where new clients go.
func (g *Gate) Route(sockets Sockets) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sockets = sockets
}

// Open starts to take connections. It does nothing if the gate is open.
func (g *Gate) Open() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		return nil
	}
	config := net.ListenConfig{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 10 * time.Second, Count: 3}}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", g.address)
	if err != nil {
		return fmt.Errorf("open the client port: %w", err)
	}
	g.listener = listener
	go g.accept(listener)
	return nil
}

// Close refuses new connections and keeps the others. It returns when the last one was accepted.
func (g *Gate) Close() (lastAccept time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		_ = g.listener.Close()
		g.listener = nil
	}
	return g.lastAccept
}

// Cut ends every connection. What etcd has already answered still reaches the client.
func (g *Gate) Cut() { g.each((*link).cut) }

func (g *Gate) each(visit func(*link)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for l := range g.links {
		visit(l)
	}
}

// IsOpen reports whether the gate takes connections.
func (g *Gate) IsOpen() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.listener != nil
}

// Connections counts the clients' connections.
func (g *Gate) Connections() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.links)
}

// Unheard counts the gRPC clients that have sent nothing since it was last called with forget set.
func (g *Gate) Unheard(forget bool) (silent int) {
	g.each(func(l *link) {
		if !l.heard.Load() && !l.http {
			silent++
		} else if forget {
			l.heard.Store(false)
		}
	})
	return silent
}

func (g *Gate) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptPause)
		case g.places.take():
			go g.admit(listener, client)
		default: // Left in the queue, it would wait instead of trying another member.
			_ = client.Close()
		}
	}
}

// admit drops a client whose hello comes after the gate has closed. It has made no request yet.
func (g *Gate) admit(listener net.Listener, client net.Conn) {
	g.mu.Lock()
	sockets := g.sockets
	g.mu.Unlock()
	l, err := connect(client, sockets)
	if err != nil {
		_ = client.Close()
		g.places.free()
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != listener {
		l.close()
		g.places.free()
		return
	}
	g.links[l], g.lastAccept = struct{}{}, time.Now()
	go func() { // Reading a hello has grown this goroutine's stack, which an idle client must not keep.
		l.relay(g)
		g.places.free()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.links, l)
	}()
}
