package repo

import (
	"cmp"
	"context"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
)

// Refresh brings one shelf of a listing up to date by its head, with a request or two however much the store holds.
func (r *Repo) Refresh(ctx context.Context, listing *Listing, shelf *catalog.Shelf) error {
	if last, sealed := shelf.NewestOf(archive.KindSealedHead); sealed || shelf.Head.At.Before(time.Now().Add(-2*shelf.Head.Beat)) {
		// A store that overwrites nothing has a new name for each head.
		since := archive.Object{Kind: archive.KindSealedHead, UnixMilli: max(last.UnixMilli, shelf.Head.At.UnixMilli())}
		soon := archive.Object{Kind: archive.KindSealedHead, UnixMilli: time.Now().Add(archive.MaxBeat).UnixMilli()}
		if err := r.list(ctx, commonPrefix(shelf.Key(since), shelf.Key(soon)), listing); err != nil {
			return err
		}
	}
	secrets := shelf.Head.Secrets
	if err := r.complete(ctx, shelf, listing); err != nil || shelf.Head.Secrets == secrets {
		return err
	}
	return r.list(ctx, shelf.Dir()+"secrets", listing)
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
		// That is the start of both `head` and `heads/`.
		if err := r.list(ctx, history.Dir()+"head", &listing); err != nil {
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
