package repo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/internal/backup/store"
)

// An undo that is under way has an empty object, named by the revision at which it began. It is in the store so that
// any member can finish the undo, and the cluster gets no key of Quorate's. A locked store deletes nothing, so a
// second object says that it has finished.

const finished = ".done"

// Unfinished returns the revision at which an undo began that has not finished, or zero.
func (r *Repo) Unfinished(ctx context.Context, undo string) (baseline int64, _ error) {
	var names []string
	err := r.List(ctx, undo, func(entry store.Entry) error {
		names = append(names, strings.TrimPrefix(entry.Key, undo))
		return nil
	})
	for _, name := range names {
		if revision, err := strconv.ParseInt(name, 10, 64); err == nil && !slices.Contains(names, name+finished) {
			baseline = max(baseline, revision)
		}
	}
	return baseline, err
}

// BeginUndo notes an undo before its first write.
func (r *Repo) BeginUndo(ctx context.Context, undo string, baseline int64) error {
	return r.touch(ctx, fmt.Sprint(undo, baseline))
}

// FinishUndo has the same undo begin afresh the next time.
func (r *Repo) FinishUndo(ctx context.Context, undo string, baseline int64) error {
	if key := fmt.Sprint(undo, baseline); r.Delete(ctx, key) != nil {
		return r.touch(ctx, key+finished)
	}
	return nil
}

func (r *Repo) touch(ctx context.Context, key string) error {
	_, err := r.put(ctx, key, nil, func(io.Writer) error { return nil })
	return err
}
