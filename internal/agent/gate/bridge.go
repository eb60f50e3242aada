package gate

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// While clients move to TLS, etcd has only its TLS listeners, and the gate speaks TLS to it for those that do
// not. A plain listener beside them would be drained before or after them, and its clients cut with no GOAWAY.

const (
	tlsHandshake = 0x16
	// plainMemory outlasts the pause of a client that connects for each request.
	plainMemory = 5 * time.Minute
	// maxRemembered bounds what a scan of the port can cost.
	maxRemembered = 10_000
)

// http2Preface begins a gRPC connection, and no method of HTTP/1.
var http2Preface = []byte("PRI")

// readOpening takes a client's first bytes, which tell TLS, gRPC and HTTP apart.
func readOpening(client net.Conn) ([]byte, error) {
	opening := make([]byte, len(http2Preface))
	if err := client.SetReadDeadline(time.Now().Add(helloLimit)); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(client, opening); err != nil {
		return nil, err
	}
	return opening, client.SetReadDeadline(time.Time{})
}

// bridged is the etcd side of a client that has no TLS.
type bridged struct {
	net.Conn
	socket stream
}

// CloseWrite sends no alert, which would wait behind a write that etcd does not take.
func (b bridged) CloseWrite() error { return b.socket.CloseWrite() }
func (b bridged) Close() error      { return b.socket.Close() }

func bridge(socket stream, config *tls.Config, opening []byte) (bridged, error) {
	config = config.Clone()
	if config.NextProtos = []string{"http/1.1"}; bytes.Equal(opening, http2Preface) {
		config.NextProtos = []string{"h2"}
	}
	ctx, cancel := context.WithTimeout(context.Background(), helloLimit)
	defer cancel()
	secured := tls.Client(socket, config)
	return bridged{secured, socket}, secured.HandshakeContext(ctx)
}

// plainClients is who has come without TLS.
type plainClients struct {
	mu   sync.Mutex
	seen map[netip.Addr]plainClient
}

type plainClient struct {
	open     int
	lastSeen time.Time
}

func (p *plainClients) count(client net.Conn, change int) {
	address := addressOf(client)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seen == nil {
		p.seen = map[netip.Addr]plainClient{}
	}
	if known, listed := p.seen[address]; listed || change > 0 && len(p.seen) < maxRemembered {
		p.seen[address] = plainClient{max(0, known.open+change), time.Now()}
	}
}

// Plaintext says who is connected without TLS, or lately was.
func (g *Gate) Plaintext() (found member.Plaintext) {
	p := &g.plain
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.seen, func(_ netip.Addr, c plainClient) bool { return c.open == 0 && time.Since(c.lastSeen) > plainMemory })
	for _, address := range slices.SortedFunc(maps.Keys(p.seen), netip.Addr.Compare) {
		if found.Connections += p.seen[address].open; len(found.Addresses) < member.MaxPlaintextAddresses {
			found.Addresses = append(found.Addresses, address.String())
		}
	}
	return found
}
