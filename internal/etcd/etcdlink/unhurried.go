package etcdlink

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"google.golang.org/grpc"

	"quorate.dev/quorate/internal/etcd/etcdproc"
)

// nap is short enough that etcd's buffers hold what it sends meanwhile, at tens of thousands of writes a second.
const nap = 20 * time.Millisecond

// Unhurried is for a link that only watches. etcd sends one message for each revision, and being woken
// for each costs more than reading it. This link reads what has piled up, and then takes a nap.
func Unhurried() grpc.DialOption {
	return grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return dialUnhurried(etcdproc.ClientSocket) })
}

// unhurriedConn is in blocking mode, since Go's poller is woken by every message to a socket that it knows.
type unhurriedConn struct {
	*os.File
	address *net.UnixAddr
	drained bool
}

func dialUnhurried(socket string) (net.Conn, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	// Connecting does not block, so that an etcd whose queue is full holds nobody.
	err = errors.Join(syscall.SetNonblock(fd, true), syscall.Connect(fd, &syscall.SockaddrUnix{Name: socket}), syscall.SetNonblock(fd, false))
	if err != nil {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return &unhurriedConn{File: os.NewFile(uintptr(fd), socket), address: &net.UnixAddr{Name: socket, Net: "unix"}}, nil
}

func (c *unhurriedConn) Read(into []byte) (int, error) {
	if c.drained {
		time.Sleep(nap)
	}
	n, err := c.File.Read(into)
	c.drained = n < len(into)
	return n, err
}

// Close ends a read that is blocked, which closing alone would wait for.
func (c *unhurriedConn) Close() error {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
	}
	return c.File.Close()
}

func (c *unhurriedConn) LocalAddr() net.Addr  { return c.address }
func (c *unhurriedConn) RemoteAddr() net.Addr { return c.address }
