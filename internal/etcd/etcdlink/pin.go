package etcdlink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

const (
	// metaSize covers the two pages that say where a database's other pages are.
	metaSize = 256 << 10
	// inFlight is more than etcd can have sent that has not been received, on a link with a window of 1 MiB.
	inFlight = 4 << 20
)

// ReadPinned lets read look at the running etcd's own database file, as it was at one moment. It begins a snapshot
// and leaves it unread: until that has been sent, etcd reuses none of its pages. So nothing is copied, and no room
// on the disk is needed. What read has seen counts only if no error is returned.
func (l *Link) ReadPinned(ctx context.Context, path string, read func(io.ReaderAt) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := l.Maintenance.Snapshot(ctx, &pb.SnapshotRequest{})
	if err != nil {
		return err
	}
	var start bytes.Buffer
	remaining, err := receive(stream, &start, metaSize)
	if err == nil && remaining < 2*inFlight { // It could all be sent unread.
		if _, err = receive(stream, &start, 2*inFlight); err == nil {
			return read(bytes.NewReader(start.Bytes()))
		}
	}
	if err != nil {
		return err
	}
	opened, _ := file.Stat()
	if now, _ := os.Stat(path); !os.SameFile(opened, now) {
		return errors.New("etcd has just replaced its database; try again")
	}
	readErr := read(overlay{start.Bytes(), file})
	if _, err := receive(stream, io.Discard, inFlight); err != nil {
		return fmt.Errorf("etcd stopped holding its database still; try again: %w", err)
	}
	return readErr
}

// receive copies at least some bytes of a snapshot, unless it ends first.
func receive(stream pb.Maintenance_SnapshotClient, to io.Writer, size int) (remaining uint64, _ error) {
	for size > 0 {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		n, _ := to.Write(chunk.Blob)
		size, remaining = size-n, chunk.RemainingBytes
	}
	return remaining, nil
}

// overlay is a file with another start.
type overlay struct {
	start []byte
	file  *os.File
}

func (o overlay) ReadAt(data []byte, offset int64) (int, error) {
	n, err := o.file.ReadAt(data, offset)
	if offset < int64(len(o.start)) {
		copy(data[:n], o.start[offset:])
	}
	return n, err
}
