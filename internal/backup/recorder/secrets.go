package recorder

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/repo"
)

// tendSecrets stores the epoch's secrets whenever they or the recipients have changed. It never stores them in the clear.
func (r *Recorder) tendSecrets(ctx context.Context) error {
	if len(r.Policy.Recipients) == 0 {
		return nil
	}
	bequest := r.Bequest()
	mark := fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, bequest.Mark, r.Policy.Recipients)))
	r.mu.Lock()
	last, some := r.shelf.NewestOf(archive.KindSecrets)
	stored := some && r.shelf.Head.Secrets == mark
	r.mu.Unlock()
	r.update(func() { r.bequeathed = stored && bequest.Mark != "" })
	// A member loses its bequest as soon as backups are turned off, and that must not hide the store's.
	if stored || some && bequest.Mark == "" {
		return nil
	}
	if err := r.checkFence(ctx); err != nil {
		return err
	}
	object := archive.Object{Kind: archive.KindSecrets, UnixMilli: max(time.Now().UnixMilli(), last.UnixMilli+1)}
	if err := repo.WriteNote(ctx, r.Repo, r.history, object, archive.Secrets{Token: r.Token, Epoch: r.Epoch, Bequest: bequest}); err != nil {
		return err
	}
	r.update(func() {
		r.shelve(object)
		r.shelf.Head.Secrets, r.bequeathed = mark, bequest.Mark != ""
	})
	return r.writeHead(ctx)
}
