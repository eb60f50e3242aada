package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	bolt "go.etcd.io/bbolt"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

const copyAttempts = 5

// Rebuilt is a database, and where it came from.
type Rebuilt struct {
	*Database
	Point  member.Point
	Source string
	// Hashed is the revision at which it matched the hash that was given, or zero.
	Hashed int64
}

// FromChain rebuilds a revision at a path. A hash of a revision on the way is compared.
func FromChain(ctx context.Context, from *repo.Repo, chain catalog.Chain, revision int64, hash archive.Hash, path string) (Rebuilt, error) {
	horizon := hash.Compacted
	if hash.Revision < chain.Snapshot.Last || hash.Revision > revision {
		hash, horizon = archive.Hash{}, revision
	}
	key := chain.Key(chain.Snapshot)
	changes, err := fetchSnapshot(ctx, from, key, path)
	if err != nil {
		return Rebuilt{}, err
	}
	database, err := open(path, horizon)
	if err != nil {
		return Rebuilt{}, &repo.Fault{Key: key, Cause: err}
	}
	r := newReplay(database, revision, hash)
	if err = r.log.follow(ctx, from, chain, changes, r.apply); err == nil {
		err = r.compareHash()
	}
	if err != nil {
		database.Close()
		return Rebuilt{}, err
	}
	return Rebuilt{Database: database, Point: r.log.point(), Source: key, Hashed: r.hashed}, nil
}

// fetchSnapshot writes the database, and returns the changes that bring it to the snapshot's revision.
func fetchSnapshot(ctx context.Context, from *repo.Repo, key, path string) (changes []byte, err error) {
	stream, err := createStreamFile(path)
	if err != nil {
		return nil, err
	}
	err = from.Read(ctx, key, func(content io.Reader) error {
		return archive.ReadRecords(content, func(record archive.Record) (err error) {
			if record.Tag == archive.TagDatabase {
				_, err = stream.Write(record.Data)
			} else if changes = record.Append(changes); len(changes) > repo.MaxPieceSize {
				err = fmt.Errorf("%w: it ends in over %d MiB of changes", archive.ErrDamaged, repo.MaxPieceSize>>20)
			}
			return err
		})
	})
	if err != nil {
		return nil, stream.finish(err)
	}
	return changes, from.Blame(key, stream.finish(nil))
}

// FromDisk copies a member's database, which an etcd with no quorum may still have open.
func FromDisk(ctx context.Context, database, path string) (Rebuilt, error) {
	for attempt := 0; attempt < copyAttempts && ctx.Err() == nil; attempt++ {
		_, before, err := dbfile.File(database)
		if err == nil {
			err = copyFile(database, path)
		}
		if err != nil {
			return Rebuilt{}, fmt.Errorf("copy %s: %w", database, err)
		}
		// A page is never overwritten before another transaction has been committed.
		if _, after, err := dbfile.File(database); err == nil && after == before {
			if _, whole := dbfile.Whole(path); !whole {
				return Rebuilt{}, &repo.Fault{Key: database, Cause: archive.ErrDamaged}
			}
			return openUnsummed(path, database)
		}
	}
	return Rebuilt{}, fmt.Errorf("%s keeps changing, so its member may have quorum again", database)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := createScratch(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.file.Close())
}

// openUnsummed checks the pages of a database that came with no checksum.
func openUnsummed(path, source string) (Rebuilt, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, PreLoadFreelist: true})
	if err != nil {
		return Rebuilt{}, &repo.Fault{Key: source, Cause: fmt.Errorf("%w, or is no etcd database: %w", archive.ErrDamaged, err)}
	}
	err = db.View(func(tx *bolt.Tx) (first error) {
		for err := range tx.Check() {
			first = cmp.Or(first, err)
		}
		return first
	})
	if err = errors.Join(err, db.Close()); err != nil {
		return Rebuilt{}, &repo.Fault{Key: source, Cause: fmt.Errorf("%w: %w", archive.ErrDamaged, err)}
	}
	return openWhole(path, source)
}

func openWhole(path, source string) (Rebuilt, error) {
	database, err := open(path, noHistory)
	if err != nil {
		return Rebuilt{}, &repo.Fault{Key: source, Cause: err}
	}
	return Rebuilt{Database: database, Point: member.Point{Revision: database.revision}, Source: source}, nil
}
