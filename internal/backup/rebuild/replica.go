package rebuild

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"go.etcd.io/etcd/server/v3/storage/schema"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/internal/sys/durable"
)

// A replica's notes are in the database, so that one commit has both. The bucket goes before etcd sees the file.
var notesBucket, notesKey = []byte("quorate"), []byte("standby")

// Notes is what a standby remembers beside its keys.
type Notes struct {
	Copy catalog.Copy `json:"copy"`
	// Proven is the last revision at which it had the primary's hash, and when that was found.
	Proven member.Point `json:"proven,omitzero"`
	// Differs says why the last hash did not match.
	Differs string `json:"differs,omitempty"`
	// Secrets let it fence the primary later, though no store can be read when it is promoted. They have no bequest.
	Secrets archive.Secrets `json:"secrets,omitzero"`
}

// Replica is a standby's database. It keeps as much history as the primary, and outlives a crash as of its last Commit.
type Replica struct {
	*Database
	Notes Notes
}

func openReplica(path string, horizon int64) (*Replica, error) {
	r := &Replica{}
	var err error
	r.Database, err = openWith(path, horizon, func(d *Database) error {
		d.aging = new([]superseded)
		if notes := d.tx.Bucket(notesBucket); notes != nil {
			if err := json.Unmarshal(notes.Get(notesKey), &r.Notes); err != nil {
				return err
			}
			// A large batch is committed in parts, and a crash may have come between them.
			for last, _ := d.keys.Cursor().Last(); parsePosition(last).main > r.Notes.Copy.Point.Revision; last, _ = d.keys.Cursor().Last() {
				if err := d.change(parsePosition(last), nil); err != nil {
					return err
				}
			}
		}
		return d.index()
	})
	return r, err
}

// OpenReplica takes up one that has been committed.
func OpenReplica(path string) (*Replica, error) {
	if _, whole := dbfile.Whole(path); !whole {
		return nil, archive.ErrDamaged
	}
	r, err := openReplica(path, 0)
	if err != nil {
		return nil, err
	} else if r.revision != r.Notes.Copy.Point.Revision {
		r.Close()
		return nil, archive.ErrDamaged
	}
	r.db.NoSync, r.db.NoGrowSync = false, false
	return r, nil
}

// NewReplica makes one of a chain, as far as a revision, with no history up to the horizon.
func NewReplica(ctx context.Context, from *repo.Repo, chain catalog.Chain, revision, horizon int64, path string) (*Replica, error) {
	key := chain.Key(chain.Snapshot)
	changes, err := fetchSnapshot(ctx, from, key, path)
	if err != nil {
		return nil, err
	}
	r, err := openReplica(path, min(horizon, revision))
	if err != nil {
		return nil, &repo.Fault{Key: key, Cause: err}
	}
	replay := newReplay(r.Database, revision, archive.Hash{})
	if err := replay.log.follow(ctx, from, chain, changes, replay.apply); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// ReplicaOf makes one of the database of a member that has stopped.
func ReplicaOf(database, path string) (*Replica, error) {
	if err := copyFile(database, path); err != nil {
		return nil, fmt.Errorf("copy %s: %w", database, err)
	}
	return openReplica(path, 0)
}

// Keep makes a new replica durable, and moves it to its place.
func (r *Replica) Keep(path string) error {
	if err := errors.Join(r.Commit(), r.db.Sync()); err != nil {
		return err
	}
	if err := durable.Rename(r.path, path); err != nil {
		return err
	}
	r.path, r.db.NoSync, r.db.NoGrowSync = path, false, false
	return nil
}

// Commit puts the changes and the notes on the disk.
func (r *Replica) Commit() error {
	r.Notes.Copy.Point.Revision = r.revision
	encoded, err := json.Marshal(r.Notes)
	if err != nil {
		return err
	}
	notes, err := r.tx.CreateBucketIfNotExists(notesBucket)
	if err == nil {
		err = errors.Join(notes.Put(notesKey, encoded), r.storeTTLs(), r.markCompacted(r.horizon), checkRoom(filepath.Dir(r.path)))
	}
	if err == nil {
		err = r.tx.Commit()
	}
	if err != nil {
		return err
	}
	return r.begin()
}

func (r *Replica) storeTTLs() error {
	defer clear(r.ttls)
	for id, ttl := range r.ttls {
		if err := r.grant(id, ttl); err != nil {
			return err
		}
	}
	return nil
}

// ErrBroken marks a failure after which a replica is of no use until it has been opened again.
var ErrBroken = errors.New("the copy does not take the log")

// Follow applies a log as far as a revision. It keeps the pieces that it could read, and says why it could not read more.
func (r *Replica) Follow(ctx context.Context, from *repo.Repo, log catalog.Chain, until int64) (unread error) {
	replay := newReplay(r.Database, until, archive.Hash{})
	for i, piece := range from.Pieces(ctx, log.History, log.Log) {
		// A piece is unchecked until its end, and there is no taking a change back.
		var checked []byte
		unread = piece(func(content io.Reader) (err error) {
			checked, err = io.ReadAll(io.LimitReader(content, repo.MaxPieceSize))
			return err
		})
		if unread != nil {
			break
		}
		if err := replay.log.read(bytes.NewReader(checked), log.Log[i].Last, replay.apply); err != nil {
			return fmt.Errorf("%w: %s: %w", ErrBroken, log.Key(log.Log[i]), err)
		}
		r.Notes.Copy.Point = replay.log.point()
	}
	if err := r.Commit(); err != nil {
		return fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return unread
}

// Compacted is how far the history has been dropped.
func (r *Replica) Compacted() int64 { return r.horizon }

// Compact drops the history up to a revision that has been committed, and the leases that no key has.
func (r *Replica) Compact(revision int64) (err error) {
	// The mark comes first: an entry that a crash leaves behind it is dropped at the next opening.
	r.horizon = max(r.horizon, revision)
	err = r.markCompacted(r.horizon)
	*r.aging = slices.DeleteFunc(*r.aging, func(old superseded) bool {
		if old.by <= r.horizon && err == nil {
			err = r.change(old.position, nil)
		}
		return old.by <= r.horizon
	})
	if err = cmp.Or(err, r.dropIdleLeases()); err != nil {
		return err
	}
	return r.Commit()
}

func (d *Database) dropIdleLeases() error {
	held := map[int64]bool{}
	for _, key := range d.live {
		held[key.lease] = true
	}
	leases, err := d.tx.CreateBucketIfNotExists(schema.Lease.Name())
	if err != nil {
		return err
	}
	for _, entry := range entriesOf(leases) {
		if len(entry.Key) == 8 && !held[int64(binary.BigEndian.Uint64(entry.Key))] {
			err = errors.Join(err, leases.Delete(entry.Key))
		}
	}
	return err
}

// CanCompare reports whether the replica has the history that a hash covers.
func (r *Replica) CanCompare(hash archive.Hash) bool {
	return hash.Revision != 0 && hash.Revision <= r.revision && r.horizon <= hash.Compacted
}

// Compare fails with ErrHashDiffers unless the replica had the hash.
func (r *Replica) Compare(hash archive.Hash) error {
	got, err := r.hashKV(hash.Revision, hash.Compacted)
	if err == nil && got != hash.Value {
		return fmt.Errorf("%w at revision %d: their hash is %d, and it recorded %d", ErrHashDiffers, hash.Revision, got, hash.Value)
	}
	return err
}
