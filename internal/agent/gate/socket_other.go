//go:build !linux

package gate

import (
	"net"
	"syscall"
)

func readSocket(fd uintptr, data []byte) (int, error) { return syscall.Read(int(fd), data) }

func writeSocket(fd uintptr, data []byte) (int, error) { return syscall.Write(int(fd), data) }

// unsent is not known here, where no real cluster runs.
func unsent(uintptr) int { return 0 }

// namedFor is nil, since only Linux names a socket with no file.
func namedFor(net.Conn) *net.UnixAddr { return nil }
