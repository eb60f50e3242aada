package gate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// dialLimit is how long etcd's queue of new connections may stay full.
	dialLimit = time.Second
	// lingerLimit is how long a slow reader may take over an answer after etcd has hung up.
	lingerLimit = 10 * time.Second
	// hangUpLimit is how long a client may then take to notice.
	hangUpLimit = 2 * time.Second
)

// end is one side of a link, and a stream is one that is a socket itself.
type (
	end interface {
		net.Conn
		CloseWrite() error
	}
	stream interface {
		end
		syscall.Conn
	}
)

// link is one client's connection and its counterpart to etcd.
type link struct {
	client            stream
	etcd              end
	requests, answers parcel
	// heard is set whenever the client sends something.
	heard atomic.Bool
	// burst counts the bytes of the request that is arriving.
	burst int
	ended chan struct{}
	// plain is set if the client has no TLS, and the gate speaks it in its place.
	plain bool

	// http is set behind etcd's HTTP listener. asking is then set while the client has spoken last, and ending
	// until somebody has seen to the link's end.
	http           bool
	asking, ending atomic.Bool
}

func connect(client net.Conn, sockets Sockets) (_ *link, err error) {
	front, ok := client.(stream)
	if !ok {
		return nil, fmt.Errorf("%T cannot be half-closed", client)
	}
	l := &link{client: front, ended: make(chan struct{})}
	var taken []byte
	if sockets.Bridge != nil {
		if taken, err = readOpening(client); err != nil {
			return nil, err
		}
		l.plain = taken[0] != tlsHandshake
	}
	isGRPC := bytes.Equal(taken, http2Preface)
	if sockets.HTTP != "" && !l.plain {
		if taken, isGRPC, err = readHello(client, taken, helloLimit); err != nil {
			return nil, err
		}
	}
	path := sockets.GRPC
	if l.http = sockets.HTTP != "" && !isGRPC; l.http {
		path = sockets.HTTP
	}
	socket, err := dial(path, namedFor(client))
	if err != nil {
		return nil, err
	}
	if l.etcd = socket; l.plain {
		l.etcd, err = bridge(socket, sockets.Bridge, taken)
	}
	if err == nil && taken != nil {
		_, err = l.etcd.Write(taken)
	}
	if err != nil {
		l.close()
	}
	return l, err
}

func dial(socket string, as *net.UnixAddr) (stream, error) {
	for deadline := time.Now().Add(dialLimit); ; time.Sleep(time.Millisecond) {
		etcd, err := net.DialUnix("unix", as, &net.UnixAddr{Name: socket, Net: "unix"})
		if as != nil && errors.Is(err, syscall.EADDRINUSE) { // The client has used the same port for another member on this machine.
			return dial(socket, nil)
		}
		if err == nil {
			return etcd, nil
		}
		if !errors.Is(err, syscall.EAGAIN) || time.Now().After(deadline) {
			return nil, fmt.Errorf("connect to etcd: %w", err)
		}
	}
}

// relay returns when both directions have ended.
func (l *link) relay(g *Gate) {
	defer l.close()
	meter := g.meters.open(addressOf(l.client))
	defer meter.connections.Add(-1)
	if l.plain {
		g.plain.count(l.client, 1)
		defer g.plain.count(l.client, -1)
	}
	requests := make(chan struct{})
	go func() {
		defer close(requests)
		_ = l.requests.pump(l.etcd, l.client, func() {
			l.heard.Store(true)
			l.asking.Store(true)
			meter.sent.Add(int64(len(l.requests.data)))
			g.measureRequest(l, len(l.requests.data))
			g.requests.delay(&l.requests)
		})
		_ = l.etcd.CloseWrite()
		_, _ = io.Copy(io.Discard, l.client) // etcd may have gone first.
	}()
	_ = l.answers.pump(l.client, l.etcd, func() {
		g.answers.delay(&l.answers)
		l.beforeAnswer()
		meter.received.Add(int64(len(l.answers.data)))
		g.measureAnswer(len(l.answers.data))
	})
	close(l.ended)
	// Closing with bytes unread would reset the connection, and could take the last answers with it.
	_ = l.client.CloseWrite()
	for deadline := time.Now().Add(lingerLimit); l.backlogged() && time.Now().Before(deadline); {
		time.Sleep(flushLimit / 10)
	}
	_ = l.client.SetReadDeadline(time.Now().Add(hangUpLimit))
	<-requests
}

func (l *link) cut() {
	_ = l.etcd.CloseWrite()
	time.AfterFunc(flushLimit, func() {
		select {
		case <-l.ended: // relay sees to the rest.
		default:
			l.close()
		}
	})
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.etcd.Close()
}
