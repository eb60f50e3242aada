package recorder

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/backup/catalog"
)

// For a watcher that is behind, etcd reads and decodes the whole backlog once for each thousand revisions, under a
// lock that writes need. No pace of reading helps, so a large backlog is passed with a snapshot.
const (
	oneBatch        = 1000
	maxBacklog      = 50 * oneBatch
	maxBacklogBytes = 32 << 20
)

var errBacklog = errors.New("the log is too far behind")

// backlogTooLarge judges the changes after a revision. It has two guesses at their size: how much the database has
// grown, which a compaction can hide, and what revisions have taken in the store, which is compressed.
func backlogTooLarge(shelf *catalog.Shelf, after int64, status *pb.StatusResponse) bool {
	behind := status.Header.Revision - after
	if after == 0 || behind <= oneBatch {
		return false
	}
	var bytes int64
	if stored := shelf.Last().Last; shelf.Head.InUse > 0 && status.Header.Revision > stored {
		bytes = (status.DbSizeInUse - shelf.Head.InUse) / (status.Header.Revision - stored) * behind
	}
	if n := len(shelf.Log); n > 0 {
		last := shelf.Log[n-1]
		bytes = max(bytes, last.Size/(last.Last-last.First+1)*behind)
	}
	return behind > maxBacklog || min(bytes, status.DbSizeInUse) > maxBacklogBytes
}

func (r *Recorder) tooFarBehind(status *pb.StatusResponse) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return backlogTooLarge(r.shelf, r.received.Load(), status)
}

// guardBacklog ends a watch that has fallen too far behind, before the store returns and lets it catch up.
func (r *Recorder) guardBacklog(ctx context.Context, end context.CancelCauseFunc) {
	for pause(ctx, retryPause) {
		if !r.feed.blocked() {
			continue
		}
		if status, err := r.status(ctx); err == nil && r.tooFarBehind(status) {
			end(errBacklog)
		}
	}
}

func backlogGap(after int64, status *pb.StatusResponse) string {
	return fmt.Sprintf("the log fell %d revisions behind after revision %d, which was too far to read without harm to etcd", status.Header.Revision-after, after)
}

func compactionGap(after int64) string {
	return fmt.Sprintf("the log fell behind compaction after revision %d", after)
}

func wentOn(gap string) string {
	return fmt.Sprintf("%s; the backups went on from a new snapshot at %s", gap, time.Now().UTC().Format(time.RFC3339))
}
