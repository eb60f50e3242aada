package rebuild

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

// heldSize is about what a key takes in a keyspace.State, besides its name.
const heldSize = 120

// ErrTooManyKeys is the error for a span that does not fit into the memory that an excerpt may take.
var ErrTooManyKeys = errors.New("there are too many keys to hold in memory")

// Excerpts reads some keys at points of a store, without making a database. Their values wait in a file.
type Excerpts struct {
	dir    string
	memory int64
	values *scratchFile
	buffer *bufio.Writer
	size   int64
	// snapshot is the key of the one that was fetched last, and changes are what it ends in.
	snapshot string
	changes  []byte
}

// Excerpt is a span at one point.
type Excerpt struct {
	keyspace.State
	Point member.Point
	// TTLs are those that the keys' leases were granted, where they are known.
	TTLs map[int64]int64

	of   *Excerpts
	span member.Span
	// held is the memory that State takes.
	held int64
}

// NewExcerpts works in a directory. Each excerpt may take some bytes of memory.
func NewExcerpts(dir string, memory int64) (*Excerpts, error) {
	values, err := createScratch(filepath.Join(dir, "values"))
	return &Excerpts{dir: dir, memory: memory, values: values, buffer: bufio.NewWriterSize(values, 256<<10)}, err
}

// Close leaves the files for the caller to remove.
func (e *Excerpts) Close() { _ = e.values.file.Close() }

// Value reads that of a key in one of the excerpts. It is safe for concurrent use.
func (e *Excerpts) Value(held keyspace.Held) ([]byte, error) {
	value := make([]byte, held.Size)
	_, err := e.values.file.ReadAt(value, held.At)
	return value, err
}

// At refuses whatever ToPoint does, and says the same.
func (e *Excerpts) At(ctx context.Context, request Request, span member.Span) (x *Excerpt, notes []string, err error) {
	notes, err = request.reach(ctx, func(chain catalog.Chain, revision int64, _ archive.Hash) error {
		x = &Excerpt{State: keyspace.State{}, TTLs: map[int64]int64{}, of: e, span: span}
		return errors.Join(x.read(ctx, request.From, chain, revision), e.buffer.Flush())
	})
	return x, notes, err
}

func (x *Excerpt) read(ctx context.Context, from *repo.Repo, chain catalog.Chain, until int64) (err error) {
	e, key, path := x.of, chain.Key(chain.Snapshot), filepath.Join(x.of.dir, "snapshot")
	if e.snapshot != key {
		e.snapshot = ""
		if e.changes, err = fetchSnapshot(ctx, from, key, path); err != nil {
			return err
		}
		e.snapshot = key
	}
	revision, err := x.readDatabase(path)
	if errors.Is(err, dbfile.ErrMalformed) {
		return &repo.Fault{Key: key, Cause: err}
	} else if err != nil {
		return err
	}
	log := &cursor{revision: revision, until: until}
	err = log.follow(ctx, from, chain, e.changes, func(record archive.Record) error { return x.apply(log, record) })
	x.Point = log.point()
	return err
}

func (x *Excerpt) readDatabase(path string) (revision int64, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	contents, err := dbfile.Open(file)
	if err != nil {
		return 0, errors.Join(dbfile.ErrMalformed, err)
	}
	err = contents.Backward(func(kv dbfile.KeyValue) error {
		if !x.span.Has(kv.Key) {
			return nil
		} else if _, later := x.State[member.Key(kv.Key)]; later {
			return nil
		}
		return x.set(kv)
	})
	maps.DeleteFunc(x.State, func(_ member.Key, held keyspace.Held) bool { return !held.Exists() })
	return contents.Revision, cmp.Or(err, contents.Leases(x.noteTTL))
}

// noteTTL is bounded, since a lease may have no key in the span. One that is left out gets UnknownTTL.
func (x *Excerpt) noteTTL(id, ttl int64) {
	if int64(len(x.TTLs)) < x.of.memory/heldSize {
		x.TTLs[id] = ttl
	}
}

// set keeps a deleted key too, as the zero value.
func (x *Excerpt) set(kv dbfile.KeyValue) error {
	key, e := member.Key(kv.Key), x.of
	if !x.State[key].Exists() {
		if x.held += heldSize + int64(len(key)); x.held > e.memory {
			return fmt.Errorf("%w: over %d begin with %s. Ask for a longer prefix, or for all with `quorate backup export`", ErrTooManyKeys, len(x.State), x.span.Key)
		}
	}
	if kv.Deleted() {
		x.State[key] = keyspace.Held{}
		return nil
	}
	x.State[key] = keyspace.Held{
		Created: kv.Created, Modified: kv.Modified, Version: kv.Version, Lease: kv.Lease, Hash: dbfile.Hash(kv.Value), At: e.size, Size: int64(len(kv.Value)),
	}
	n, err := e.buffer.Write(kv.Value)
	e.size += int64(n)
	return err
}

func (x *Excerpt) apply(log *cursor, record archive.Record) error {
	switch record.Tag {
	case archive.TagLease:
		x.noteTTL(record.Numbers())
		return nil
	case archive.TagRevision:
		return log.begin(record.Numbers())
	default:
	}
	kv, err := record.Change()
	if err != nil || log.skipping || !x.span.Has(kv.Key) {
		return err
	}
	key := member.Key(kv.Key)
	if err := log.follows(kv, x.State[key].Version); err != nil {
		return err
	} else if !kv.Deleted() {
		return x.set(kv)
	}
	delete(x.State, key)
	x.held -= heldSize + int64(len(key))
	return nil
}
