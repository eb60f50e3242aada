package agentapi

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// headerBuffer holds an answer's headers. A longer read passes it by.
const headerBuffer = 256

// buffers are lent for one request or one answer.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func borrowBuffer() *bytes.Buffer {
	buffer, _ := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	return buffer
}

// A Line is a connection of its own to an agent, for one report at a time. While it waits it has no buffer, no timer
// and no goroutine but its caller's, whose stack stays small. That matters to a fleet that has thousands.
type Line struct {
	agent Agent
	conn  atomic.Pointer[tls.Conn]
}

// Line returns one that dials at its first call, and at the next after any that fails.
func (a Agent) Line() *Line { return &Line{agent: a} }

// Close hangs up. It may be called during a call, which it ends.
func (l *Line) Close() {
	if conn := l.conn.Swap(nil); conn != nil {
		_ = conn.NetConn().Close() // A farewell in TLS could wait for a machine that is off.
	}
}

// Ask calls Report or NextReport. ctx ends only the dialling: after that it takes the route's time limit, or Close.
func (l *Line) Ask(ctx context.Context, route Route[ReportQuery, member.Report], query ReportQuery) (report *member.Report, err error) {
	var conn *tls.Conn
	first := make([]byte, 1)
	if err = aside(func() (err error) { conn, err = l.send(ctx, route, query); return err }); err == nil {
		_, err = conn.Read(first)
	}
	if err == nil {
		err = aside(func() (err error) { report, err = l.receive(io.MultiReader(bytes.NewReader(first), conn)); return err })
	}
	if err != nil {
		l.Close()
	}
	return report, err
}

// aside does work on another stack. A handshake or a decoder grows one to several times what waiting needs.
func aside(work func() error) error {
	done := make(chan error)
	go func() { done <- work() }()
	return <-done
}

// Dial finds out whether the agent listens. The handshake, which costs far more, is left to the next call.
func (l *Line) Dial(ctx context.Context) error {
	return aside(func() error { _, err := l.connect(ctx); return err })
}

func (l *Line) connect(ctx context.Context) (*tls.Conn, error) {
	if conn := l.conn.Load(); conn != nil {
		return conn, nil
	}
	plain, err := l.agent.pool.dial(ctx, "tcp", l.agent.address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(plain, l.agent.pool.tls)
	l.conn.Store(conn)
	return conn, nil
}

func (l *Line) send(ctx context.Context, route Route[ReportQuery, member.Report], query ReportQuery) (*tls.Conn, error) {
	conn, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(query)
	request, unmade := newRequest(ctx, l.agent.address, route.Path, body)
	// A caller that ends ctx and then calls Close may have come before the connection.
	if err := errors.Join(err, unmade, ctx.Err(), conn.SetDeadline(time.Now().Add(route.Timeout))); err != nil {
		return nil, err
	}
	sent := borrowBuffer()
	defer buffers.Put(sent)
	if err := request.Write(sent); err != nil {
		return nil, err
	}
	_, err = sent.WriteTo(conn)
	return conn, err
}

// receive reads the whole answer, so that the connection is ready for the next request.
func (l *Line) receive(from io.Reader) (*member.Report, error) {
	response, err := http.ReadResponse(bufio.NewReaderSize(io.LimitReader(from, MaxBody), headerBuffer), nil)
	if err != nil {
		return nil, err
	}
	buffer := borrowBuffer()
	defer buffers.Put(buffer)
	answer, err := readAnswer(l.agent.address, response, buffer)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if response.Close {
		l.Close()
	}
	report := &member.Report{}
	return report, json.Unmarshal(answer, report)
}
