package gate

import (
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// dialLimit is how long etcd's queue of new connections may stay full.
const dialLimit = time.Second

type stream interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// link is one client's connection and its counterpart to etcd.
type link struct {
	client, etcd stream
	// heard is set whenever the client sends something.
	heard atomic.Bool
}

func connect(client net.Conn, socket string) (*link, error) {
	front, ok := client.(stream)
	if !ok {
		return nil, fmt.Errorf("%T cannot be half-closed", client)
	}
	for deadline := time.Now().Add(dialLimit); ; time.Sleep(time.Millisecond) {
		etcd, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
		if err == nil {
			return &link{client: front, etcd: etcd}, nil
		}
		if !errors.Is(err, syscall.EAGAIN) || time.Now().After(deadline) {
			return nil, fmt.Errorf("connect to etcd: %w", err)
		}
	}
}

// relay returns when both directions have ended.
func (l *link) relay(h *hold) {
	defer l.close()
	requests := make(chan struct{})
	go func() {
		defer close(requests)
		_ = pump(l.etcd, l.client, h, &l.heard)
		_ = l.etcd.CloseWrite()
	}()
	_ = pump(l.client, l.etcd, nil, new(atomic.Bool))
	// Closing with bytes unread would reset the connection, and could take the last answers with it.
	_ = l.client.CloseWrite()
	_ = l.client.SetReadDeadline(time.Now().Add(flushLimit))
	<-requests
}

func (l *link) cut() {
	_ = l.etcd.CloseWrite()
	time.AfterFunc(flushLimit, l.close)
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.etcd.Close()
}
