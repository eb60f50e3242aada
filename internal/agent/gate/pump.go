package gate

import (
	"errors"
	"io"
	"sync"
	"syscall"
)

const (
	bufferSize = 64 << 10
	recordSize = 16 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// parcel is the bytes that have been read from one socket and not yet written to the other. It borrows a
// buffer only while there are some, so that an idle connection has none.
type parcel struct {
	buffer *[bufferSize]byte
	data   []byte
	err    error
}

// pump copies until either end fails. It calls visit between each read and its write.
func (p *parcel) pump(to, from end, visit func()) error {
	fromSocket, isSocket := from.(stream)
	toSocket, alsoSocket := to.(stream)
	if !isSocket || !alsoSocket {
		return p.copy(to, from, visit)
	}
	source, err := fromSocket.SyscallConn()
	if err != nil {
		return err
	}
	sink, err := toSocket.SyscallConn()
	if err != nil {
		return err
	}
	defer p.returnBuffer()
	for read, write := p.read, p.write; ; p.returnBuffer() {
		if err := source.Read(read); err != nil || p.err != nil {
			return errors.Join(err, p.err)
		}
		visit()
		if err := sink.Write(write); err != nil || p.err != nil {
			return errors.Join(err, p.err)
		}
	}
}

// copy is pump for a link that has TLS on one side. It keeps a buffer of one TLS record.
func (p *parcel) copy(to io.Writer, from io.Reader, visit func()) error {
	for buffer := make([]byte, recordSize); ; {
		n, readErr := from.Read(buffer)
		if p.data = buffer[:n]; n > 0 {
			visit()
			if _, err := to.Write(p.data); err != nil {
				return err
			}
		}
		if readErr != nil {
			return readErr
		}
	}
}

func (p *parcel) read(fd uintptr) (done bool) {
	p.buffer, _ = buffers.Get().(*[bufferSize]byte)
	for {
		n, err := readSocket(fd, p.buffer[:])
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case errors.Is(err, syscall.EAGAIN):
			p.returnBuffer()
			return false
		case err != nil:
			p.err = err
		case n == 0:
			p.err = io.EOF
		default:
			p.data = p.buffer[:n]
		}
		return true
	}
}

func (p *parcel) write(fd uintptr) (done bool) {
	for len(p.data) > 0 && p.err == nil {
		switch n, err := writeSocket(fd, p.data); {
		case errors.Is(err, syscall.EAGAIN):
			return false
		case err == nil:
			p.data = p.data[n:]
		case !errors.Is(err, syscall.EINTR):
			p.err = err
		}
	}
	p.data = nil
	return true
}

func (p *parcel) returnBuffer() {
	if p.buffer != nil {
		buffers.Put(p.buffer)
		p.buffer = nil
	}
}
