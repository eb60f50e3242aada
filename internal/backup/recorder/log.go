package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/core/member"
)

const catchUpPoll = 10 * time.Millisecond

// watch feeds the log, for as long as etcd has the next change. Once stopping, it takes a broken watch for the end.
func (r *Recorder) watch(ctx context.Context, stopping <-chan struct{}) {
	r.received.Store(r.position())
	for {
		err := r.follow(ctx)
		select {
		case <-stopping:
			return
		default:
		}
		if errors.Is(err, errCompacted) || errors.Is(err, errBacklog) {
			if err = r.skipToPresent(ctx, err); err == nil {
				continue
			}
		}
		r.note(watching, member.BackupLogBroken, fmt.Errorf("watch for changes: %w", err))
		if !pause(ctx, retryPause) {
			return
		}
	}
}

func (r *Recorder) follow(ctx context.Context) error {
	if status, err := r.status(ctx); err != nil {
		return err
	} else if r.tooFarBehind(status) {
		return errBacklog
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go r.guardBacklog(ctx, cancel)
	stream, err := watchAfter(ctx, r.Changes, r.received.Load())
	if err != nil {
		return err
	}
	r.note(watching, "", nil)
	for {
		events, err := stream.next()
		if err == nil {
			err = r.feed.add(ctx, events)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		r.received.Store(stream.after)
	}
}

// awaitPresent waits until the watch, which lags, has fed every change that etcd has now.
func (r *Recorder) awaitPresent(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	status, err := r.status(ctx)
	for behind := err == nil; behind; {
		behind = r.received.Load() < status.Header.Revision && pause(ctx, catchUpPoll)
	}
}

// skipToPresent leaves a gap. The shelf's chain then falls short of the log, which calls for a snapshot.
func (r *Recorder) skipToPresent(ctx context.Context, why error) error {
	if err := r.flush(ctx); err != nil { // No piece of log may have a gap inside it.
		return err
	}
	status, err := r.status(ctx)
	if err != nil {
		return err
	}
	gap := wentOn(catalog.CompactionGap(r.received.Load()))
	if errors.Is(why, errBacklog) {
		gap = wentOn(catalog.BacklogGap(r.received.Load(), standing(status)))
	}
	r.Log.Warn(gap)
	r.received.Store(status.Header.Revision)
	r.update(func() { r.logged, r.shelf.Head.Gap = status.Header.Revision, gap })
	signal(r.wake)
	return nil
}

func (r *Recorder) position() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged
}

// keepFlushing also keeps the time at which the store was last current: it notes etcd's revision now and
// then, and waits for the log to get there.
func (r *Recorder) keepFlushing(ctx context.Context) {
	tick := min(r.Policy.Interval, archive.MaxBeat)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var mark member.Point
	for due := (time.Time{}); ctx.Err() == nil; {
		now := time.Now()
		if status, err := r.status(ctx); err == nil && status.Leader != 0 {
			mark = cmp.Or(mark, member.Point{Revision: status.Header.Revision, Time: now})
			r.update(func() {
				head := &r.shelf.Head
				// The next tick would be too late for the beat.
				r.headStale = r.headStale || now.Sub(head.At).Abs()+tick > r.beat()
				if r.problems[logging].Reason == "" && r.problems[fencing].Reason == "" && !r.feed.blocked() && status.Header.Revision-r.received.Load() <= catalog.OneBatch {
					head.InUse = status.DbSizeInUse
				}
			})
		}
		// A failure is reported, and tried again.
		if now.Add(tick / 2).After(due) {
			due, _ = now.Add(r.Policy.Interval), r.flush(ctx)
		} else if r.checkFence(ctx) == nil {
			_ = r.writeHead(ctx)
		}
		r.update(func() {
			if chain, ok := r.shelf.Newest(); ok && mark.Revision != 0 && chain.End().Revision >= mark.Revision {
				r.currentAt, mark = mark.Time, member.Point{}
			}
		})
		select {
		case <-ticker.C:
		case <-r.feed.full:
			due = time.Time{}
		case <-ctx.Done():
		}
	}
}

// flush writes all that has been read. While there is nothing, it writes at most the head.
func (r *Recorder) flush(ctx context.Context) error {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	if err := r.checkFence(ctx); err != nil {
		return err
	}
	err := r.writePiece(ctx)
	if err == nil {
		if r.unwritten = r.feed.take(); r.unwritten != nil {
			r.leases.fill(ctx, r.unwritten.Leases)
		}
		r.sign(ctx, r.unwritten)
		err = r.writePiece(ctx)
	}
	if err == nil {
		r.update(func() { r.shelf.Head.Mark = r.authors.witness.Mark() })
		err = r.writeHead(ctx)
	}
	r.note(logging, member.BackupStoreFailing, err)
	return err
}

func (r *Recorder) writePiece(ctx context.Context) error {
	if r.unwritten == nil {
		return nil
	}
	piece, err := r.Repo.Write(ctx, r.history, r.unwritten.Object(), r.unwritten.Write)
	// A store that overwrites nothing may have taken an earlier attempt, whose answer was lost.
	if err != nil && (!errors.Is(err, store.ErrRefused) || r.Repo.Read(ctx, r.history.Key(piece), nil) != nil) {
		return err
	}
	proof := r.unwritten.Proof(r.Token)
	r.unwritten = nil
	r.update(func() {
		r.shelve(piece)
		r.logged, r.shelf.Head.Log, r.shelf.Head.Proof = piece.Last, r.history.Key(piece), proof
	})
	return nil
}

// catchUp returns once the log has every change that etcd had when it was called.
func (r *Recorder) catchUp(ctx context.Context) error {
	status, err := r.status(ctx)
	for wait := catchUpPoll; err == nil; wait *= 2 {
		if err = r.flush(ctx); err != nil || r.position() >= status.Header.Revision {
			break
		}
		if wait > callLimit || !pause(ctx, wait) {
			err = fmt.Errorf("the log is at revision %d, and has not caught up with %d", r.position(), status.Header.Revision)
		}
	}
	return err
}

// flushNow is catchUp for a person, who does not wait behind a snapshot or a store that hangs.
func (r *Recorder) flushNow(ctx context.Context) member.TaskState {
	ctx, cancel := context.WithTimeout(ctx, 3*callLimit)
	defer cancel()
	for !r.opened.Load() {
		if !pause(ctx, catchUpPoll) {
			return member.TaskState{Error: "the log is not being written; see `quorate status`"}
		}
	}
	// The member may trail the one that took the person's last write.
	err := r.read(ctx, 0)
	if err == nil {
		flushed := make(chan error, 1)
		go func() { flushed <- r.catchUp(context.WithoutCancel(ctx)) }()
		select {
		case err = <-flushed:
		case <-ctx.Done():
			err = errors.New("the store is slow to take the log; see `quorate status`")
		}
	}
	if err != nil {
		return member.TaskState{Error: err.Error()}
	}
	return member.TaskState{}
}

// newest returns the chain that a restore of the latest point would use, and the head.
func (r *Recorder) newest() (chainState, archive.Head) {
	r.mu.Lock()
	defer r.mu.Unlock()
	chain, found := r.shelf.Newest()
	return chainState{Chain: chain, found: found, minor: r.minor, broken: found && (chain.End().Revision < r.logged || r.shelf.Complete() != nil)}, r.shelf.Head
}
