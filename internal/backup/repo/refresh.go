package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/store"
)

// Refresh brings one shelf of a listing up to date by its head, with a request or two however much the store holds.
func (r *Repo) Refresh(ctx context.Context, listing *Listing, shelf *catalog.Shelf) error {
	// A store that overwrites nothing has a new name for each head. A head that stands still may be the first sign of that.
	if now, last := time.Now(), shelf.Head.At; shelf.Has(archive.KindSealedHead) || now.Sub(last) > 2*shelf.Head.Beat {
		if err := r.listHeads(ctx, listing, shelf.History, minute, last, last.Add(time.Minute), now); err != nil {
			return err
		}
	}
	secrets := shelf.Head.Secrets
	if err := r.complete(ctx, shelf, listing); err != nil || shelf.Head.Secrets == secrets {
		return err
	}
	return r.list(ctx, shelf.Dir()+"secrets", listing)
}

// These are the lengths of a time in a key, up to its minute, its hour, its day and its month.
const minute, hour, day, month = 13, 11, 8, 6

// listHeads lists the sealed heads of the same minutes, say, as some times. A week's would take minutes.
func (r *Repo) listHeads(ctx context.Context, listing *Listing, history archive.History, width int, times ...time.Time) error {
	var prefixes []string
	for _, at := range times {
		key := history.Key(archive.Object{Kind: archive.KindSealedHead, UnixMilli: at.UnixMilli()})
		prefixes = append(prefixes, key[:strings.LastIndex(key, "/")+1+width])
	}
	slices.Sort(prefixes)
	for _, prefix := range slices.Compact(prefixes) {
		if err := r.list(ctx, prefix, listing); err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("the listing has shown enough")

// findHead lists a history's newest head, and as few others as it can.
func (r *Repo) findHead(ctx context.Context, listing *Listing, history archive.History) error {
	switch err := r.List(ctx, history.Dir()+"heads/", func(store.Entry) error { return errEnough }); {
	case err == nil:
		return r.list(ctx, history.Dir()+"head", listing)
	case !errors.Is(err, errEnough):
		return fmt.Errorf("list %s: %w", r.Name, err)
	}
	now := time.Now()
	for _, width := range []int{minute, hour, day, month} {
		if err := r.listHeads(ctx, listing, history, width, now.Add(-time.Minute), now, now.Add(time.Minute)); err != nil || listing.Find(history) != nil {
			return err
		}
	}
	return r.list(ctx, history.Dir()+"head", listing)
}

// Beyond finds the pieces of log that a writer stored just before it died, and that its head does not name.
func (r *Repo) Beyond(ctx context.Context, listing *Listing, shelf *catalog.Shelf) error {
	for end := int64(-1); end < shelf.Last().Last; {
		end = shelf.Last().Last
		if err := r.list(ctx, shelf.LogPrefix(end+1), listing); err != nil {
			return err
		}
	}
	return nil
}

// Tip returns the branch that an epoch last wrote to, with its head and no listing, or nil if the store lacks the epoch.
func (r *Repo) Tip(ctx context.Context, first archive.History) (*catalog.Shelf, error) {
	var tip *catalog.Shelf
	listing := Listing{heads: map[archive.History]string{}}
	for history := first; ; history = history.Branch(1) {
		if err := r.findHead(ctx, &listing, history); err != nil {
			return nil, err
		} else if listing.Find(history) == nil {
			break
		}
		tip = listing.Find(history)
	}
	if tip == nil {
		return nil, nil
	}
	err := r.readNotes(ctx, tip, listing.heads[tip.History])
	return tip, cmp.Or(err, tip.HeadError)
}
