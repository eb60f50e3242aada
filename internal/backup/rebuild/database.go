// Package rebuild makes an etcd database out of a backup, in scratch space. It writes changes straight
// into the database, as etcd would have, so that keys keep their revisions and versions.
package rebuild

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/schema"

	"quorate.dev/quorate/internal/etcd/dbfile"
)

const (
	// A transaction holds what it changes in memory, and reuses no page that it frees.
	batchChanges = 5000
	batchBytes   = 16 << 20
	// noHistory is a horizon beyond every revision.
	noHistory = math.MaxInt64
)

// Database is an etcd database that is being rebuilt.
type Database struct {
	path string
	db   *bolt.DB
	tx   *bolt.Tx
	keys *bolt.Bucket
	// changes and written count what the transaction holds.
	changes, written int

	// live has the current version of each key.
	live map[string]version
	// revision is the last one applied, and compacted the one at which the source was compacted.
	revision, compacted int64
	// horizon is the revision up to which history is dropped, so that a long log cannot fill the quota.
	horizon int64
	// ttls are the leases that the log has told of.
	ttls map[int64]int64
	// aging is what a later horizon will drop. It is kept only for a standby's copy.
	aging *[]superseded
}

// superseded is an entry that a revision has made history.
type superseded struct {
	position
	by int64
}

// position is an entry's place in etcd's bucket of keys.
type position struct {
	main, sub int64
	tombstone bool
}

type version struct {
	position
	number, lease int64
}

func (p position) bytes() []byte {
	key := binary.BigEndian.AppendUint64(make([]byte, 0, 18), uint64(p.main))
	key = binary.BigEndian.AppendUint64(append(key, '_'), uint64(p.sub))
	if p.tombstone {
		key = append(key, 't')
	}
	return key
}

func parsePosition(key []byte) position {
	if len(key) < 17 {
		return position{}
	}
	return position{int64(binary.BigEndian.Uint64(key)), int64(binary.BigEndian.Uint64(key[9:])), len(key) > 17}
}

func open(path string, horizon int64) (*Database, error) {
	return openWith(path, horizon, func(d *Database) error { return d.index() })
}

func openWith(path string, horizon int64, index func(*Database) error) (*Database, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	d := &Database{path: path, live: map[string]version{}, revision: 1, horizon: horizon, ttls: map[int64]int64{}}
	d.db, err = bolt.Open(path, 0o600, &bolt.Options{
		NoSync: true, NoGrowSync: true, NoFreelistSync: true, FreelistType: bolt.FreelistMapType, InitialMmapSize: int(info.Size()) + 1<<30,
	})
	if err != nil {
		return nil, fmt.Errorf("it is not an etcd database: %w", err)
	}
	if err = d.begin(); err == nil {
		err = index(d)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Database) begin() (err error) {
	if d.tx, err = d.db.Begin(true); err != nil {
		return err
	}
	if d.keys = d.tx.Bucket(schema.Key.Name()); d.keys == nil || d.tx.Bucket(schema.Meta.Name()) == nil {
		return errors.New("it is not an etcd database: it has no keys")
	}
	d.keys.FillPercent, d.changes, d.written = 0.9, 0, 0 // Entries are only ever added at the end.
	return nil
}

// index takes the revision from the database itself, and drops its history up to the horizon.
func (d *Database) index() error {
	d.compacted = compactedIn(d.tx)
	if d.revision = max(d.revision, d.compacted); d.aging != nil {
		d.horizon = max(d.horizon, d.compacted)
	}
	var dead []position
	err := d.keys.ForEach(func(key, value []byte) error {
		kv, err := dbfile.ParseKeyValue(value)
		at := parsePosition(key)
		d.revision, dead = max(d.revision, at.main), d.supersede(dead, at, kv)
		return err
	})
	for _, at := range dead {
		if err == nil {
			err = d.change(at, nil)
		}
	}
	return err
}

func compactedIn(tx *bolt.Tx) int64 {
	meta := tx.Bucket(schema.Meta.Name())
	return max(parsePosition(meta.Get(schema.ScheduledCompactKeyName)).main, parsePosition(meta.Get(schema.FinishedCompactKeyName)).main)
}

// supersede makes an entry its key's current one, and appends the positions that this leaves behind the horizon.
func (d *Database) supersede(dead []position, at position, kv dbfile.KeyValue) []position {
	if previous, exists := d.live[string(kv.Key)]; exists && at.main <= d.horizon {
		dead = append(dead, previous.position)
	} else if exists && d.aging != nil {
		*d.aging = append(*d.aging, superseded{previous.position, at.main})
	}
	if !at.tombstone {
		d.live[string(kv.Key)] = version{at, kv.Version, kv.Lease}
		return dead
	}
	delete(d.live, string(kv.Key))
	if at.main < d.horizon {
		dead = append(dead, at)
	} else if d.aging != nil {
		*d.aging = append(*d.aging, superseded{at, at.main + 1})
	}
	return dead
}

// add appends an entry.
func (d *Database) add(at position, kv dbfile.KeyValue, value []byte) error {
	err := d.change(at, bytes.Clone(value))
	for _, dead := range d.supersede(nil, at, kv) {
		if err == nil {
			err = d.change(dead, nil)
		}
	}
	return err
}

// change writes an entry, or deletes it if the value is nil.
func (d *Database) change(at position, value []byte) (err error) {
	if value == nil {
		err = d.keys.Delete(at.bytes())
	} else {
		err = d.keys.Put(at.bytes(), value)
	}
	if d.changes, d.written = d.changes+1, d.written+len(value); err != nil || d.changes < batchChanges && d.written < batchBytes {
		return err
	}
	if err := checkRoom(filepath.Dir(d.path)); err != nil {
		return err
	}
	if err := d.tx.Commit(); err != nil {
		return err
	}
	return d.begin()
}

// Revision is the last one that the database holds.
func (d *Database) Revision() int64 { return d.revision }

// Keys counts the keys.
func (d *Database) Keys() int {
	if _, marked := d.live[""]; marked {
		return len(d.live) - 1
	}
	return len(d.live)
}

// Close abandons what is unfinished. The file is the caller's to remove.
func (d *Database) Close() {
	if d.tx != nil {
		_ = d.tx.Rollback()
	}
	_ = d.db.Close()
}
