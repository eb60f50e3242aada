package repo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"filippo.io/age"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// AnswerLimit is how long one store may keep silent before another is used without it.
const AnswerLimit = 5 * time.Second

// Held is one of several stores, and all that it holds or why that is unknown. Repo is nil if it cannot be opened.
type Held struct {
	*Repo
	Listing
	Err error
}

// Several are stores that hold backups of one cluster.
type Several []Held

// OpenAll makes no request. A key among the secrets of one store opens what any of them holds.
func OpenAll(ctx context.Context, places []member.Place, recipients []string) Several {
	all := make(Several, len(places))
	var identities []age.Identity
	for i, place := range places {
		if all[i].Repo, all[i].Err = Open(ctx, place, recipients); all[i].Err == nil {
			identities = append(identities, all[i].identities...)
		}
	}
	for _, held := range all.Usable() {
		held.identities = identities
	}
	return all
}

// OpensOwn reports whether what the repo encrypts, it can also read.
func (r *Repo) OpensOwn() bool {
	var sealed bytes.Buffer
	nothing := func(io.Reader) error { return nil }
	return archive.Seal(&sealed, "", r.recipients, encode(archive.Claim{})) == nil && r.Unseal(&sealed, "", nothing) == nil
}

// Usable leaves out the stores that have an error.
func (s Several) Usable() Several {
	return slices.DeleteFunc(slices.Clone(s), func(held Held) bool { return held.Err != nil })
}

// Err joins the errors of the stores.
func (s Several) Err() (err error) {
	for _, held := range s {
		err = errors.Join(err, held.Err)
	}
	return err
}

// Close releases every store's connections.
func (s Several) Close() {
	for _, held := range s {
		if held.Repo != nil {
			held.Close()
		}
	}
}

// Each acts on the stores that are open, all at once, and keeps each one's error.
func (s Several) Each(act func(*Held) error) {
	var group sync.WaitGroup
	for i := range s {
		if s[i].Repo != nil {
			group.Go(func() { s[i].Err = act(&s[i]) })
		}
	}
	group.Wait()
}

// Load lists the stores. It waits for one that is slow to answer only if no other does.
func (s Several) Load(ctx context.Context) {
	load := func(held *Held) (err error) {
		held.Listing, err = held.Load(ctx)
		return err
	}
	if len(s) > 1 {
		s.Each(func(held *Held) error {
			brief, cancel := context.WithTimeout(ctx, AnswerLimit)
			defer cancel()
			if err := held.Ping(brief); err != nil {
				return err
			}
			return load(held)
		})
	}
	if len(s) == 1 || len(s.Usable()) == 0 {
		s.Each(load)
	}
}

// EndedBy returns as soon as any store has a fence.
func (s Several) EndedBy(ctx context.Context, token member.Token, epoch member.Epoch) (int64, error) {
	ctx, found := context.WithCancel(ctx)
	defer found()
	var by atomic.Int64
	s.Each(func(held *Held) error {
		number, err := held.EndedBy(ctx, token, epoch)
		if number != 0 {
			by.Store(number)
			found()
		}
		return err
	})
	if by.Load() != 0 {
		return by.Load(), nil
	}
	return 0, s.Err()
}
