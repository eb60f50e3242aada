package gate

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"time"
)

// helloLimit is how long a client may take over its TLS hello, which crypto/tls also limits in size.
const helloLimit = 10 * time.Second

// Sockets are etcd's listeners. HTTP is empty where GRPC takes every client.
type Sockets struct {
	GRPC, HTTP string
	// Bridge is set while clients may also come without TLS, and is how the gate then connects for them.
	Bridge *tls.Config
}

var errRead = errors.New("the hello has been read")

// eavesdropper lets crypto/tls read a connection, and keeps its answers from the client.
type eavesdropper struct {
	net.Conn
	from io.Reader
}

func (e eavesdropper) Read(data []byte) (int, error) { return e.from.Read(data) }
func (eavesdropper) Write([]byte) (int, error)       { return 0, errRead }
func (eavesdropper) Close() error                    { return nil }

// readHello returns all the bytes that have been taken from the client, and whether they are gRPC's: that offers h2 and
// not http/1.1. What is no hello goes to the HTTP listener, which says what is wrong with it.
func readHello(client net.Conn, opening []byte, limit time.Duration) (taken []byte, isGRPC bool, _ error) {
	var copied bytes.Buffer
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		isGRPC = slices.Contains(hello.SupportedProtos, "h2") && !slices.Contains(hello.SupportedProtos, "http/1.1")
		return nil, errRead
	}}
	if err := client.SetReadDeadline(time.Now().Add(limit)); err != nil {
		return nil, false, err
	}
	err := tls.Server(eavesdropper{client, io.TeeReader(io.MultiReader(bytes.NewReader(opening), client), &copied)}, config).HandshakeContext(context.Background())
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || copied.Len() == 0 {
		return nil, false, err
	}
	return copied.Bytes(), isGRPC, client.SetReadDeadline(time.Time{})
}
