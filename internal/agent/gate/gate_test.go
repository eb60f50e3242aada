package gate

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

// rig is a gate, one client through it, and the socket's end of that client.
type rig struct {
	*Gate
	address      string
	client, etcd net.Conn
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Chdir(t.TempDir())
	socket := must(new(net.ListenConfig).Listen(t.Context(), "unix", "socket"))
	r := rig{Gate: New("127.0.0.1:0", 1000)}
	r.Route(Sockets{GRPC: "socket"})
	if err := r.Open(); err != nil {
		t.Fatal(err)
	}
	r.address = r.listener.Addr().String()
	r.client = must(new(net.Dialer).DialContext(t.Context(), "tcp", r.address))
	r.etcd = must(socket.Accept())
	for _, conn := range []net.Conn{r.client, r.etcd} {
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
	}
	t.Cleanup(func() {
		r.Close()
		_ = errors.Join(r.client.Close(), r.etcd.Close(), socket.Close())
	})
	passes(t, r.client, r.etcd, "hello")
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func arrives(t *testing.T, at net.Conn, text string) {
	t.Helper()
	got := make([]byte, len(text))
	if _, err := io.ReadFull(at, got); err != nil || string(got) != text {
		t.Fatalf("read %q, %v; want %q", got, err, text)
	}
}

func nothingArrives(t *testing.T, at net.Conn) {
	t.Helper()
	_ = at.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if n, err := at.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a held gate passed %d bytes: %v", n, err)
	}
	_ = at.SetReadDeadline(time.Now().Add(time.Minute))
}

func passes(t *testing.T, from, to net.Conn, text string) {
	t.Helper()
	must(io.WriteString(from, text))
	arrives(t, to, text)
}

func TestBytesPassUnchangedAndHalfCloseIsForwarded(t *testing.T) {
	r := newRig(t)
	sent := make([]byte, 3<<20)
	must(rand.Read(sent))
	go func() {
		must(r.client.Write(sent))
		_ = r.client.(*net.TCPConn).CloseWrite()
	}()
	if got := must(io.ReadAll(r.etcd)); !bytes.Equal(got, sent) {
		t.Fatalf("%d bytes arrived, and differ from the %d sent", len(got), len(sent))
	}
	passes(t, r.etcd, r.client, "an answer after the client has finished")
}

func TestClosingRefusesNewClientsAndKeepsTheOthers(t *testing.T) {
	r := newRig(t)
	r.Close()
	if _, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.address); err == nil || r.IsOpen() {
		t.Error("a closed gate took a connection")
	}
	passes(t, r.client, r.etcd, "still here")
}

func TestCutDeliversTheLastAnswer(t *testing.T) {
	r := newRig(t)
	must(io.WriteString(r.etcd, "last"))
	r.Cut()
	if got, err := io.ReadAll(r.client); err != nil || string(got) != "last" {
		t.Errorf("the client read %q, %v", got, err)
	}
}

func TestHoldPausesRequestsAndNotAnswers(t *testing.T) {
	r := newRig(t)
	stale := r.Hold(time.Hour)
	release := r.Hold(time.Hour)
	stale()
	must(io.WriteString(r.client, "request"))
	passes(t, r.etcd, r.client, "answer")
	nothingArrives(t, r.etcd)
	release()
	arrives(t, r.etcd, "request")
}

func TestHeldAnswersWaitAndRequestsDoNot(t *testing.T) {
	r := newRig(t)
	release := r.HoldAnswers(time.Hour)
	must(io.WriteString(r.etcd, "answer"))
	passes(t, r.client, r.etcd, "request")
	nothingArrives(t, r.client)
	must(io.WriteString(r.etcd, ", farewell"))
	release()
	arrives(t, r.client, "answer, farewell")
	if !r.lastFlow.within(time.Hour) {
		t.Error("a request that the hold has stalled would be cut before it could go on")
	}
}

func TestHoldExpiresByItself(t *testing.T) {
	r := newRig(t)
	const limit = 200 * time.Millisecond
	began := time.Now()
	r.Hold(limit)
	passes(t, r.client, r.etcd, "request")
	if took := time.Since(began); took < limit {
		t.Errorf("the request passed after %s of a hold of %s", took, limit)
	}
}
