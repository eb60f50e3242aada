package etcdlink

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"time"
)

// peerLimit is how long etcd keeps a silent connection to its raft port.
const peerLimit = 5 * time.Second

// PeerProbe times round trips to other members' raft ports. etcd answers those without touching its disk.
type PeerProbe struct{ transport *http.Transport }

// NewPeerProbe dials with the result of pki.ProbeTLS.
func NewPeerProbe(config *tls.Config) *PeerProbe {
	return &PeerProbe{&http.Transport{
		DialContext: (&net.Dialer{Timeout: time.Second}).DialContext, TLSClientConfig: config.Clone(),
		TLSHandshakeTimeout: peerLimit, IdleConnTimeout: peerLimit, DisableCompression: true,
	}}
}

// RoundTrip leaves out the time to connect. It is zero if there is no answer.
func (p *PeerProbe) RoundTrip(ctx context.Context, peerURL string) time.Duration {
	var began time.Time
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { began = time.Now() }})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, peerURL+"/raft/probing", nil)
	if err != nil {
		return 0
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<10)) // The connection is kept only if the answer is read.
	return time.Since(began)
}

// Close hangs up.
func (p *PeerProbe) Close() { p.transport.CloseIdleConnections() }
