package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
)

// undo reads both what the prefix was and what it is from the backups. So etcd serves no large range, and the undo
// is known to be one that can be undone.
func (q *inquiry) undo(ctx context.Context) error {
	if err := keyspace.CheckUndo(q.Span.Key, q.Onto); err != nil {
		return err
	}
	past, err := q.excerpt(ctx, q.Task.Restore.To, q.Span)
	if err != nil {
		return err
	}
	journal, target := archive.UndoKey(q.Task.Token, q.Task.Epoch, past.Point.Revision, q.Inquiry), q.Span
	if q.Onto != "" {
		past.State, target.Key = past.Moved(q.Span.Key, q.Onto), q.Onto
	}
	now, resumed, err := q.baseline(ctx, journal, target)
	switch {
	case err != nil:
		return err
	case len(past.State) == 0 && len(now.State) == 0:
		return fmt.Errorf("no key began with %s at revision %d, and none does now; `quorate history --prefix` shows when there were some", q.Span.Key, past.Point.Revision)
	case q.Onto != "" && len(now.State) > 0:
		return fmt.Errorf("%d keys begin with %s already; give --to-prefix a place that is empty", len(now.State), q.Onto)
	}
	keys, leased := keyspace.Undo(past.State, now.State, q.Leased)
	w := &rewriter{excerpts: q.excerpts, past: past, now: now.State, leases: map[int64]int64{}}
	w.done = &member.Undone{Baseline: now.Point.Revision, Resumed: resumed, Leased: leased}
	if resumed {
		if keys, err = q.resume(ctx, w, target); err != nil {
			return err
		}
	}
	q.result.Point, q.result.Since, q.result.Keys, q.result.Undo = past.Point, now.Point, len(keys), w.done
	return q.rewrite(ctx, w, keys, journal)
}

// resume counts what has happened since the baseline, and returns the keys that are still to write.
func (q *inquiry) resume(ctx context.Context, w *rewriter, target member.Span) ([]member.Key, error) {
	present, err := q.excerpt(ctx, member.Point{}, target)
	if err != nil {
		return nil, err
	}
	write, written, changed := keyspace.Resume(w.past.State, w.now, present.State, q.Leased)
	for i, key := range slices.Concat(written, changed) {
		w.count(key, i < len(written))
	}
	return write, nil
}

func (q *inquiry) rewrite(ctx context.Context, w *rewriter, keys []member.Key, journal string) error {
	link, err := dial(q.Job)
	if err != nil {
		return err
	}
	defer link.Close()
	w.conn = link.Conn()
	status, err := w.status(ctx)
	if err != nil {
		return fmt.Errorf("the etcd of %s does not answer: %w", q.Config.Name, err)
	}
	w.cluster = status.Header.ClusterId
	alarmed := slices.ContainsFunc(status.Errors, func(alarm string) bool { return strings.Contains(alarm, member.AlarmNoSpace) })
	full := keyspace.Room{InUse: status.DbSizeInUse, Quota: q.Task.Template.Quota(), Alarmed: alarmed}.Check(w.past.State, keys)
	switch {
	case q.Rate == 0:
		for _, key := range keys {
			w.count(key, true)
		}
		if full != nil {
			q.note("it would be refused: %v", full)
		}
		return q.listDifferences(slices.Sorted(slices.Values(keys)), w.now, w.past.State)
	case full != nil || len(keys) == 0 && !w.done.Resumed:
		return full
	case !w.done.Resumed:
		if err := q.place.BeginUndo(ctx, journal, w.done.Baseline); err != nil {
			return err
		}
	}
	if err := w.run(ctx, keys, q.Rate); errors.Is(err, errRestored) {
		return fmt.Errorf("%w, so the undo has stopped", err)
	} else if err != nil {
		return fmt.Errorf("the undo stopped part way: %w. The same command finishes it, and --revision %d takes it back", err, w.done.Baseline)
	}
	return q.place.FinishUndo(ctx, journal, w.done.Baseline)
}

// baseline is the target as it is now or, if the same undo was cut short, as it was when that began.
func (q *inquiry) baseline(ctx context.Context, journal string, target member.Span) (_ *rebuild.Excerpt, resumed bool, _ error) {
	began, err := q.place.Unfinished(ctx, journal)
	if err != nil {
		return nil, false, fmt.Errorf("list %s: %w", q.place.Name, err)
	}
	own := archive.HistoryOf(q.Task.Token, q.Task.Epoch)
	if current := q.catalog.Current(own); current == nil || len(current.Snapshots) == 0 {
		return nil, false, errors.New("the backups have no snapshot of the present epoch, so the undo could not be undone; run `quorate backup now` first")
	} else if _, err := current.Chain(began); err != nil { // It is so old that its backups have expired.
		began = 0
	}
	now, err := q.excerpt(ctx, member.Point{Revision: began}, target)
	if refusal, refused := errors.AsType[*rebuild.Refusal](err); refused {
		err = fmt.Errorf("the present cannot be read from the backups, so the undo could not be undone: %w; `quorate backup now` mends that", refusal.Cause)
	}
	return now, began > 0, err
}
