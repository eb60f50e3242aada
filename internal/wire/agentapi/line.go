package agentapi

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
)

// A Line is a connection of its own to an agent, for one call at a time. While it waits it has no buffer
// and no goroutine but its caller's, which matters to a fleet that has thousands.
type Line struct {
	agent Agent
	conn  *tls.Conn
}

// Line returns one that dials at its first call, and at the next after any that fails.
func (a Agent) Line() *Line { return &Line{agent: a} }

// Address is the agent's host and port.
func (l *Line) Address() string { return l.agent.address }

// Close hangs up.
func (l *Line) Close() {
	if l.conn != nil {
		_ = l.conn.NetConn().Close() // A farewell in TLS could wait for a machine that is off.
		l.conn = nil
	}
}

func (l *Line) roundTrip(request *http.Request) (_ *http.Response, err error) {
	ctx := request.Context()
	if l.conn == nil {
		conn, err := l.agent.pool.dial(ctx, "tcp", l.agent.address)
		if err != nil {
			return nil, err
		}
		l.conn = tls.Client(conn, l.agent.pool.tls)
	}
	conn := l.conn.NetConn()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	response, err := exchange(l.conn, request)
	if !stop() || err != nil || response.Close {
		l.Close()
	}
	if err != nil {
		return nil, errors.Join(ctx.Err(), err)
	}
	return response, nil
}

// exchange reads the whole answer, so that the connection is ready for the next request.
func exchange(conn io.ReadWriter, request *http.Request) (*http.Response, error) {
	var sent bytes.Buffer
	if err := request.Write(&sent); err != nil {
		return nil, err
	}
	if _, err := sent.WriteTo(conn); err != nil {
		return nil, err
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(conn, first); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.MultiReader(bytes.NewReader(first), io.LimitReader(conn, MaxBody))), request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	err, response.Body = errors.Join(err, response.Body.Close()), io.NopCloser(bytes.NewReader(body))
	return response, err
}
