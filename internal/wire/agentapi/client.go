package agentapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	dialTimeout = time.Second
	idleTimeout = 2 * time.Minute
	// maxAgents bounds a pool, in which the addresses of long-gone pods would otherwise pile up.
	maxAgents = 32
)

// Pool keeps one connection to each agent of one cluster.
type Pool struct {
	tls  *tls.Config
	dial Dialer

	mu         sync.Mutex
	transports map[string]*http.Transport
}

// Dialer opens the connection to an agent's address. It must bound its own time.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// NewPool returns a pool that dials with the result of pki.AgentTLS.
func NewPool(config *tls.Config) *Pool {
	return NewPoolVia(config, (&net.Dialer{Timeout: dialTimeout}).DialContext)
}

// NewPoolVia returns a pool that reaches agents through a dialer, such as a tunnel.
func NewPoolVia(config *tls.Config, dial Dialer) *Pool {
	return &Pool{tls: config, dial: dial, transports: map[string]*http.Transport{}}
}

// Agent is the agent at one address.
type Agent struct {
	pool    *Pool
	address string
}

// At returns the agent at a host and port.
func (p *Pool) At(address string) Agent { return Agent{pool: p, address: address} }

// Address is the agent's host and port.
func (a Agent) Address() string { return a.address }

// Close closes the pool's idle connections. A later call dials again.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeAll()
}

func (p *Pool) closeAll() {
	for _, transport := range p.transports {
		transport.CloseIdleConnections()
	}
	clear(p.transports)
}

func (p *Pool) transport(address string) *http.Transport {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transports[address] == nil {
		if len(p.transports) >= maxAgents {
			p.closeAll()
		}
		p.transports[address] = &http.Transport{
			DialContext:         p.dial,
			TLSClientConfig:     p.tls.Clone(),
			TLSHandshakeTimeout: 3 * dialTimeout,
			IdleConnTimeout:     idleTimeout,
			ForceAttemptHTTP2:   true,
		}
	}
	return p.transports[address]
}

// forget makes the next call dial afresh: a connection to a machine that lost power never fails by itself.
func (p *Pool) forget(address string, transport *http.Transport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transports[address] == transport {
		delete(p.transports, address)
	}
	transport.CloseIdleConnections()
}

// Call makes the call.
func (route Route[In, Out]) Call(ctx context.Context, agent Agent, in In) (Out, error) {
	var out Out
	body, err := json.Marshal(in)
	if err != nil {
		return out, fmt.Errorf("encode %s: %w", route.Path, err)
	}
	ctx, cancel := context.WithTimeout(ctx, route.Timeout)
	defer cancel()
	answer, err := deliver(ctx, agent, route.Path, body)
	if err != nil {
		return out, err
	}
	if err := json.Unmarshal(answer, &out); err != nil {
		return out, fmt.Errorf("read the answer of the agent at %s: %w", agent.Address(), err)
	}
	return out, nil
}

// Send makes a call that has no answer.
func Send[In any](ctx context.Context, agent Agent, route Route[In, Done], order In) error {
	_, err := route.Call(ctx, agent, order)
	return err
}

func (a Agent) roundTrip(request *http.Request) (*http.Response, error) {
	transport := a.pool.transport(a.address)
	response, err := transport.RoundTrip(request)
	if err != nil && errors.Is(request.Context().Err(), context.DeadlineExceeded) {
		a.pool.forget(a.address, transport)
	}
	return response, err
}

func deliver(ctx context.Context, agent Agent, path string, body []byte) ([]byte, error) {
	request, err := newRequest(ctx, agent.Address(), path, body)
	if err != nil {
		return nil, err
	}
	response, err := agent.roundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("reach the agent at %s: %w", agent.Address(), err)
	}
	defer response.Body.Close()
	return readAnswer(agent.Address(), response, new(bytes.Buffer))
}

func newRequest(ctx context.Context, address, path string, body []byte) (*http.Request, error) {
	if address == "" {
		return nil, errors.New("the agent has no address")
	}
	target := url.URL{Scheme: "https", Host: address, Path: path}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("call the agent at %s: %w", address, err)
	}
	return request, nil
}

func readAnswer(address string, response *http.Response, into *bytes.Buffer) ([]byte, error) {
	_, err := into.ReadFrom(io.LimitReader(response.Body, MaxBody))
	answer := into.Bytes()
	switch {
	case err != nil:
		return nil, fmt.Errorf("read from the agent at %s: %w", address, err)
	case response.StatusCode == http.StatusConflict:
		return nil, &Refusal{Why: strings.TrimSpace(string(answer))}
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the agent at %s: %s", address, bytes.TrimSpace(answer))
	}
	return answer, nil
}
