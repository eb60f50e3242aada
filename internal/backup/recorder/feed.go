package recorder

import (
	"context"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"quorate.dev/quorate/internal/backup/archive"
)

// The log is written early at flushSize. At maxSize no more is read, and etcd keeps the changes, as it
// does for any slow watcher.
const (
	flushSize = 2 << 20
	maxSize   = 4 << 20
)

// feed is the changes that have been read and not yet taken for writing.
type feed struct {
	// full asks for an early write, and taken tells of one.
	full, taken chan struct{}

	mu      sync.Mutex
	changes archive.Changes
}

func newFeed() *feed { return &feed{full: make(chan struct{}, 1), taken: make(chan struct{}, 1)} }

// add returns once there is room for more.
func (f *feed) add(ctx context.Context, events []*mvccpb.Event) error {
	now := time.Now().UnixMilli()
	f.mu.Lock()
	for _, event := range events {
		if err := f.changes.Add(event, now); err != nil {
			f.mu.Unlock()
			return err
		}
	}
	size := f.changes.Size()
	f.mu.Unlock()
	if size >= flushSize {
		signal(f.full)
	}
	for size >= maxSize {
		select {
		case <-f.taken:
		case <-ctx.Done():
			return nil
		}
		f.mu.Lock()
		size = f.changes.Size()
		f.mu.Unlock()
	}
	return nil
}

// blocked reports whether add waits for room.
func (f *feed) blocked() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changes.Size() >= maxSize
}

// take returns nil if there is nothing.
func (f *feed) take() *archive.Changes {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changes.First == 0 {
		return nil
	}
	taken := f.changes
	f.changes = archive.Changes{}
	signal(f.taken)
	return &taken
}
