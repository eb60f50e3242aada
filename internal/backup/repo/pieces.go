package repo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"

	"quorate.dev/quorate/internal/backup/archive"
)

const (
	// MaxPieceSize is the size limit of one stored piece of log, and of the changes that end a snapshot.
	MaxPieceSize = 512 << 20
	// fetchAhead hides a store's latency, over thousands of small pieces.
	fetchAhead = 8
)

// Fetched is a piece of log on its way from the store. Calling it is as Read.
type Fetched func(read func(content io.Reader) error) error

// Pieces yields the pieces in turn, by their places in the list.
func (r *Repo) Pieces(ctx context.Context, history archive.History, pieces []archive.Object) iter.Seq2[int, Fetched] {
	return func(yield func(int, Fetched) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var ahead []chan Fetched
		for i := range pieces {
			for len(ahead) < min(fetchAhead, len(pieces)-i) {
				result, key := make(chan Fetched, 1), history.Key(pieces[i+len(ahead)])
				ahead = append(ahead, result)
				go func() { result <- r.fetch(ctx, key) }()
			}
			if !yield(i, <-ahead[0]) {
				return
			}
			ahead = ahead[1:]
		}
	}
}

func (r *Repo) fetch(ctx context.Context, key string) Fetched {
	var stored []byte
	err := r.Get(ctx, key, func(object io.Reader) (err error) {
		if stored, err = io.ReadAll(io.LimitReader(object, MaxPieceSize+1)); len(stored) > MaxPieceSize {
			return fmt.Errorf("%w: it is over %d MiB", archive.ErrDamaged, MaxPieceSize>>20)
		}
		return err
	})
	return func(read func(io.Reader) error) error {
		if err != nil {
			return r.Blame(key, err)
		}
		return r.Blame(key, r.Unseal(bytes.NewReader(stored), key, read))
	}
}
