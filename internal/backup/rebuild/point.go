package rebuild

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
)

// maxDetours bounds how many unusable objects one request goes around.
const maxDetours = 16

// Request is a point to rebuild from a store.
type Request struct {
	From *repo.Repo
	// Catalog is one line of histories.
	Catalog catalog.Catalog
	To      member.Point
	// Verify compares the recorded hash, and goes around nothing.
	Verify bool
	Path   string
}

// Refusal is a point that cannot be restored, and the last one before it that can.
type Refusal struct {
	Cause error
	// LastGood is zero if there is none.
	LastGood member.Point
	// avoidable is set where only a verification minds the cause.
	avoidable bool
}

func (r *Refusal) Unwrap() error { return r.Cause }

func (r *Refusal) Error() string {
	if r.LastGood.Revision == 0 {
		return fmt.Sprintf("%v; no earlier point can be restored", r.Cause)
	}
	if r.avoidable {
		return fmt.Sprintf("%v; a restore or an export of revision %d does without it", r.Cause, r.LastGood.Revision)
	}
	return fmt.Sprintf("%v; the last good point is revision %d, of %s: ask for it with --revision %[2]d",
		r.Cause, r.LastGood.Revision, r.LastGood.Time.Format(time.RFC3339))
}

// ToPoint rebuilds exactly the point that was asked for, or refuses. Only a revision is exact enough to be
// reached by way of an older snapshot where a newer one is unusable; the notes then say so. Unusable
// objects are taken out of the catalog.
func ToPoint(ctx context.Context, request Request) (rebuilt Rebuilt, notes []string, err error) {
	notes, err = request.reach(ctx, func(chain catalog.Chain, revision int64, hash archive.Hash) (err error) {
		rebuilt, err = FromChain(ctx, request.From, chain, revision, hash, request.Path)
		return err
	})
	return rebuilt, notes, err
}

// reach finds the chain for build, and another if that blames one of its objects.
func (r Request) reach(ctx context.Context, build func(chain catalog.Chain, revision int64, hash archive.Hash) error) (notes []string, err error) {
	target, err := r.Catalog.Locate(r.To)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.From.Name, err)
	}
	if target.Within != nil {
		if target.Revision, err = revisionAt(ctx, r, target); err != nil {
			return nil, r.refuse(ctx, target, err)
		}
	}
	exact := r.To.Revision != 0 && !r.Verify
	if err := target.Complete(); err != nil && !exact {
		return nil, r.refuse(ctx, target, err)
	}
	var hash archive.Hash
	if r.Verify {
		hash = target.Head.Hash
	}
	var first error
	for range maxDetours {
		chain, err := target.Chain(target.Revision)
		if err == nil {
			if err = build(chain, target.Revision, hash); err == nil {
				return notes, nil
			}
			if !r.exclude(err) {
				return nil, err
			}
			notes = append(notes, fmt.Sprintf("%v; other objects hold the same revision", err))
		}
		if first == nil {
			first = err
		}
		if !exact || chain.Snapshot.Last == 0 {
			break
		}
	}
	return nil, r.refuse(ctx, target, first)
}

// exclude takes the object that an error blames out of the catalog, if it blames one.
func (r Request) exclude(err error) bool {
	var fault *repo.Fault
	if !errors.As(err, &fault) {
		return false
	}
	if history, object, ok := archive.ParseKey(fault.Key); ok {
		r.Catalog.Find(history).Remove(object)
	}
	return true
}

func revisionAt(ctx context.Context, request Request, target catalog.Target) (int64, error) {
	found := target.Revision
	err := request.From.Read(ctx, target.Key(*target.Within), func(content io.Reader) error {
		return archive.ReadRecords(content, func(record archive.Record) error {
			if record.Tag == archive.TagRevision {
				if revision, seen := record.Numbers(); seen <= request.To.Time.UnixMilli() {
					found = max(found, revision)
				}
			}
			return nil
		})
	})
	if err != nil {
		return target.Revision, err
	}
	return found, nil
}

// refuse offers only a point whose objects it has just read.
func (r Request) refuse(ctx context.Context, target catalog.Target, cause error) error {
	good := map[string]bool{}
	for range maxDetours {
		chain, last, found := r.Catalog.Closest(target.Shelf, target.Revision)
		if !found {
			break
		}
		err := r.check(ctx, chain, good)
		if err == nil {
			return &Refusal{Cause: cause, LastGood: last, avoidable: r.Verify && last.Revision == r.To.Revision}
		}
		if !r.exclude(err) {
			return cause
		}
	}
	return &Refusal{Cause: cause}
}

func (r Request) check(ctx context.Context, chain catalog.Chain, good map[string]bool) error {
	for _, object := range append([]archive.Object{chain.Snapshot}, chain.Log...) {
		// Opening the content tries the key. The checksum covers the rest.
		if key := chain.Key(object); !good[key] {
			if err := r.From.Read(ctx, key, func(io.Reader) error { return nil }); err != nil {
				return err
			}
			good[key] = true
		}
	}
	return nil
}
