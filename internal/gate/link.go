package gate

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

const (
	bufferSize = 64 << 10
	// dialLimit is how long etcd's queue of new connections may stay full.
	dialLimit = time.Second
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

type stream interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// link is one client's connection and its counterpart to etcd.
type link struct{ client, etcd stream }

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
		_ = pump(l.etcd, l.client, h)
		_ = l.etcd.CloseWrite()
	}()
	_ = pump(l.client, l.etcd, nil)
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

// pump copies until either end fails. It borrows a buffer only while there are bytes, so that an idle
// connection has none.
func pump(to, from stream, h *hold) error {
	raw, err := from.SyscallConn()
	if err != nil {
		return err
	}
	var (
		buffer  *[bufferSize]byte
		n       int
		readErr error
	)
	read := func(fd uintptr) (done bool) {
		buffer, _ = buffers.Get().(*[bufferSize]byte)
		for n, readErr = syscall.Read(int(fd), buffer[:]); errors.Is(readErr, syscall.EINTR); {
			n, readErr = syscall.Read(int(fd), buffer[:])
		}
		if n <= 0 {
			buffers.Put(buffer)
			buffer = nil
		}
		return !errors.Is(readErr, syscall.EAGAIN)
	}
	for {
		if err := raw.Read(read); err != nil {
			return err
		}
		if n <= 0 {
			return errors.Join(io.EOF, readErr)
		}
		if err := forward(to, buffer, n, h); err != nil {
			return err
		}
	}
}

func forward(to stream, buffer *[bufferSize]byte, n int, h *hold) error {
	data := buffer[:n]
	if h != nil && h.released.Load() != nil {
		// Thousands of held clients must not pin a whole buffer each.
		data = append([]byte(nil), data...)
		buffers.Put(buffer)
		h.wait()
	} else {
		defer buffers.Put(buffer)
	}
	_, err := to.Write(data)
	return err
}
