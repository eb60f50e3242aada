package recorder

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/backup/catalog"
)

var errBacklog = errors.New("the log is too far behind")

func standing(status *pb.StatusResponse) catalog.Standing {
	return catalog.Standing{Revision: status.Header.Revision, InUse: status.DbSizeInUse}
}

func (r *Recorder) tooFarBehind(status *pb.StatusResponse) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.shelf.TooFarBehind(r.received.Load(), standing(status))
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

func wentOn(gap string) string {
	return fmt.Sprintf("%s; the backups went on from a new snapshot at %s", gap, time.Now().UTC().Format(time.RFC3339))
}
