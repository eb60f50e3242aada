package rebuild

import (
	"errors"
	"fmt"
	"hash/crc32"

	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/encoding/protowire"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

// replay applies records to a database, up to a revision. It skips those that the database has.
type replay struct {
	*Database
	log cursor
	// hash is compared when its revision is reached, unless it is zero.
	hash   archive.Hash
	hashed int64
	// next is where the next change goes.
	next position
}

func newReplay(database *Database, until int64, hash archive.Hash) *replay {
	return &replay{Database: database, log: cursor{revision: database.revision, until: until}, hash: hash}
}

func (r *replay) apply(record archive.Record) error {
	switch record.Tag {
	case archive.TagLease:
		id, ttl := record.Numbers()
		r.ttls[id] = ttl
		return nil
	case archive.TagRevision:
		if err := r.log.begin(record.Numbers()); err != nil || r.log.skipping {
			return err
		}
		err := r.compareHash()
		r.revision, r.next = r.log.revision, position{main: r.log.revision}
		return err
	default:
		return r.applyChange(record)
	}
}

func (r *replay) applyChange(record archive.Record) error {
	kv, err := record.Change()
	if err != nil || r.log.skipping {
		return err
	}
	at, value := r.next, record.Data
	if r.next.sub++; kv.Deleted() {
		at.tombstone, value = true, protowire.AppendBytes(protowire.AppendTag(nil, fieldKey, protowire.BytesType), kv.Key)
	}
	if err := r.log.follows(kv, r.live[string(kv.Key)].number); err != nil {
		return err
	}
	return r.add(at, kv, value)
}

// fieldKey is the one field of a deletion's KeyValue.
const fieldKey = 1

// ErrHashDiffers is the error for a backup that is whole, and is not what the cluster had.
var ErrHashDiffers = errors.New("the restored keys differ from the live cluster's")

func (r *replay) compareHash() error {
	if r.hash.Revision != r.revision || r.compacted > r.hash.Compacted {
		return nil
	}
	got, err := r.hashKV(r.revision, r.horizon)
	if err == nil && got != r.hash.Value {
		return fmt.Errorf("%w at revision %d: their hash is %d, and it recorded %d", ErrHashDiffers, r.revision, got, r.hash.Value)
	}
	r.hashed = r.revision
	return err
}

// hashKV is etcd's HashKV of a revision, in a database that was compacted at another. Only a standby's copy can tell
// that of a revision before its last.
func (d *Database) hashKV(revision, compacted int64) (uint32, error) {
	// kept has the entries that were current at the revision, and are no longer.
	kept, anyKept := map[position]bool{}, false
	if d.aging != nil {
		for _, old := range *d.aging {
			if old.main <= revision && old.by > revision && !old.tombstone {
				kept[old.position], anyKept = true, true
			}
		}
	}
	for _, key := range d.live {
		if anyKept = anyKept || key.main <= revision; anyKept {
			break
		}
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	sum.Write(schema.Key.Name())
	err := d.keys.ForEach(func(key, value []byte) error {
		if at := parsePosition(key); at.main > revision {
			return nil
		} else if at.main <= compacted {
			kv, err := dbfile.ParseKeyValue(value)
			if err != nil || at.tombstone || anyKept && d.live[string(kv.Key)].position != at && !kept[at] {
				return err
			}
		}
		sum.Write(key)
		sum.Write(value)
		return nil
	})
	return sum.Sum32(), err
}
