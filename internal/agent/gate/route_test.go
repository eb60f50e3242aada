package gate

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"testing"
	"testing/iotest"
	"time"
)

// helloOf returns the first bytes that a TLS client sends.
func helloOf(t *testing.T, offer ...string) []byte {
	t.Helper()
	client, server := net.Pipe()
	defer server.Close()
	go func() {
		_ = tls.Client(client, &tls.Config{ServerName: "etcd", NextProtos: offer}).HandshakeContext(t.Context())
	}()
	hello := make([]byte, 1<<16)
	return hello[:must(server.Read(hello))]
}

func TestAClientIsToldByItsHello(t *testing.T) {
	grpc := helloOf(t, "h2")
	record := func(part []byte) []byte {
		return append([]byte{22, 3, 1, byte(len(part) >> 8), byte(len(part))}, part...)
	}
	for name, test := range map[string]struct {
		hello  []byte
		isGRPC bool
	}{
		"h2":                {grpc, true},
		"an old gRPC for C": {helloOf(t, "grpc-exp", "h2"), true},
		"in two records":    {append(record(grpc[5:40]), record(grpc[40:])...), true},
		"both":              {helloOf(t, "h2", "http/1.1"), false},
		"no offer":          {helloOf(t), false},
		"no TLS":            {[]byte("GET /"), false},
	} {
		client, server := net.Pipe()
		go func() { _, _ = io.Copy(client, iotest.OneByteReader(bytes.NewReader(test.hello))) }()
		if taken, isGRPC, err := readHello(server, nil, time.Minute); err != nil || isGRPC != test.isGRPC || !bytes.Equal(taken, test.hello) {
			t.Errorf("%s: took %d of %d bytes, gRPC: %t, error: %v", name, len(taken), len(test.hello), isGRPC, err)
		}
		_ = client.Close()
	}
}

func TestAHelloIsBounded(t *testing.T) {
	for _, sent := range [][]byte{nil, helloOf(t, "h2")[:30]} {
		client, server := net.Pipe()
		go func() { _, _ = client.Write(sent) }()
		if _, _, err := readHello(server, nil, 20*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("after %d bytes: %v", len(sent), err)
		}
		_ = client.Close()
	}
	client, server := net.Pipe()
	defer client.Close()
	go func() { // A message of 16 MiB.
		for record := append([]byte{22, 3, 1, 4, 0, 1}, bytes.Repeat([]byte{255}, 1023)...); ; {
			if _, err := client.Write(record); err != nil {
				return
			}
		}
	}()
	if taken, _, _ := readHello(server, nil, time.Minute); len(taken) > 128<<10 {
		t.Errorf("%d bytes were kept", len(taken))
	}
}

// withHTTP adds a client behind the HTTP listener, past one that says nothing.
func (r rig) withHTTP(t *testing.T) (client, etcd net.Conn) {
	t.Helper()
	socket := must(new(net.ListenConfig).Listen(t.Context(), "unix", "http"))
	r.Route(Sockets{GRPC: "socket", HTTP: "http"})
	silent := must(new(net.Dialer).DialContext(t.Context(), "tcp", r.address))
	client = must(new(net.Dialer).DialContext(t.Context(), "tcp", r.address))
	hello := helloOf(t, "http/1.1")
	must(client.Write(hello))
	etcd = must(socket.Accept())
	t.Cleanup(func() { _ = errors.Join(silent.Close(), client.Close(), etcd.Close(), socket.Close()) })
	arrives(t, etcd, string(hello))
	passes(t, etcd, client, "welcome")
	return client, etcd
}

func TestAnHTTPConnectionEndsOnlyAfterItsAnswer(t *testing.T) {
	r := newRig(t)
	client, etcd := r.withHTTP(t)
	passes(t, client, etcd, "request")
	ended := make(chan struct{})
	go func() { r.EndHTTP(t.Context()); close(ended) }()
	_ = etcd.SetReadDeadline(time.Now().Add(2 * idleAfter))
	if _, err := etcd.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a request in flight was cut: %v", err)
	}
	_ = etcd.SetReadDeadline(time.Now().Add(time.Minute))
	must(io.WriteString(etcd, "answer"))
	first, buffer := make(chan string), make([]byte, 100)
	go func() {
		n, _ := client.Read(buffer)
		first <- string(buffer[:n])
	}()
	must(io.ReadAll(etcd))
	must(io.WriteString(etcd, ", farewell"))
	_ = etcd.Close()
	if got, rest := <-first, must(io.ReadAll(client)); got != "answer, farewell" || len(rest) > 0 {
		t.Errorf("the client read %q, and could have asked again before %q", got, rest)
	}
	<-ended
	passes(t, r.client, r.etcd, "gRPC goes on")
}

func TestAnHTTPRequestWithNoAnswerIsCutInTheEnd(t *testing.T) {
	r := newRig(t)
	client, etcd := r.withHTTP(t)
	passes(t, client, etcd, "lock")
	ctx, cancel := context.WithTimeout(t.Context(), idleAfter)
	defer cancel()
	r.EndHTTP(ctx)
	must(io.ReadAll(etcd))
}

func TestOnlyALargeRequestIsBulk(t *testing.T) {
	r := newRig(t)
	for range bulkSize / 500 * 2 {
		passes(t, r.client, r.etcd, string(make([]byte, 500)))
	}
	if r.SawBulk(time.Minute) {
		t.Error("small requests are taken for a large one")
	}
	go func() { _, _ = r.client.Write(make([]byte, 4*bulkSize)) }()
	if arrives(t, r.etcd, string(make([]byte, 4*bulkSize))); !r.SawBulk(time.Minute) {
		t.Error("a large request went unnoticed")
	}
}

func TestAnAnswerFlowsUntilASlowReaderHasIt(t *testing.T) {
	r := newRig(t)
	if r.Flowing() {
		t.Error("a small request is taken for a large one")
	}
	answer := make([]byte, 64<<20)
	go func() { _, _ = r.etcd.Write(answer) }()
	for !r.lastFlow.within(time.Hour) || r.lastFlow.within(flowPause) {
		time.Sleep(time.Millisecond)
	}
	if runtime.GOOS == "linux" && !r.Flowing() {
		t.Error("an answer that is stuck is taken for delivered")
	}
	must(io.CopyN(io.Discard, r.client, int64(len(answer))))
	for r.Flowing() {
		time.Sleep(time.Millisecond)
	}
}
