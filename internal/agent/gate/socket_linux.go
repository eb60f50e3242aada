package gate

import (
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These sockets never block, so Go's scheduler is not told of the calls. Telling it wakes its monitor
// thread for nearly every message, which takes a quarter of the gate's CPU.

func readSocket(fd uintptr, data []byte) (int, error) { return transfer(syscall.SYS_READ, fd, data) }

func writeSocket(fd uintptr, data []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, data) }

func transfer(call, fd uintptr, data []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func unsent(fd uintptr) int {
	size, _ := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
	return size
}

// namedFor gives the gate's end of a link the client's address, which etcd then logs as "remote". Such a name is no file.
func namedFor(client net.Conn) *net.UnixAddr {
	return &net.UnixAddr{Name: "@" + client.RemoteAddr().String(), Net: "unix"}
}
