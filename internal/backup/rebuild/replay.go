package rebuild

import (
	"errors"
	"fmt"
	"hash/crc32"

	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/encoding/protowire"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// entry is a stored KeyValue without its value, which is never copied.
type entry struct {
	key                      []byte
	modified, version, lease int64
}

// The fields of a KeyValue.
const (
	fieldKey      = 1
	fieldModified = 3
	fieldVersion  = 4
	fieldLease    = 6
)

func parseEntry(data []byte) (entry, error) {
	var kv entry
	for len(data) > 0 {
		field, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return entry{}, fmt.Errorf("%w: a key cannot be decoded", archive.ErrDamaged)
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		number, _ := protowire.ConsumeVarint(data[tagSize:size])
		switch {
		case field == fieldKey && kind == protowire.BytesType:
			kv.key, _ = protowire.ConsumeBytes(data[tagSize:size])
		case kind != protowire.VarintType:
		case field == fieldModified:
			kv.modified = int64(number)
		case field == fieldVersion:
			kv.version = int64(number)
		case field == fieldLease:
			kv.lease = int64(number)
		}
		data = data[size:]
	}
	return kv, nil
}

// replay applies records to a database, up to a revision. It skips those that the database has.
type replay struct {
	*Database
	until int64
	// hash is compared when its revision is reached, unless it is zero.
	hash   archive.Hash
	hashed int64
	// next is where the next change goes. It is zero while a revision is being skipped.
	next position
	// unixMilli is when the last applied revision was seen.
	unixMilli int64
}

func (r *replay) apply(record archive.Record) error {
	switch record.Tag {
	case archive.TagLease:
		id, ttl := record.Numbers()
		r.ttls[id] = ttl
		return nil
	case archive.TagRevision:
		return r.beginRevision(record.Numbers())
	case archive.TagPut, archive.TagDelete:
		if r.next.main == 0 {
			return nil
		}
		return r.applyChange(record)
	default:
		return fmt.Errorf("%w: it has a record out of place", archive.ErrDamaged)
	}
}

func (r *replay) beginRevision(revision, unixMilli int64) error {
	if r.next = (position{}); revision <= r.revision || revision > r.until {
		return nil
	}
	if revision != r.revision+1 {
		return fmt.Errorf("%w: it has revision %d where %d should be", archive.ErrDamaged, revision, r.revision+1)
	}
	if err := r.compareHash(); err != nil {
		return err
	}
	r.revision, r.next, r.unixMilli = revision, position{main: revision}, unixMilli
	return nil
}

// applyChange refuses a change that does not follow from the one before it, which shows a lost one.
func (r *replay) applyChange(record archive.Record) error {
	at, kv, value := r.next, entry{key: record.Data}, record.Data
	r.next.sub++
	var follows bool
	if record.Tag == archive.TagDelete {
		at.tombstone, value = true, protowire.AppendBytes(protowire.AppendTag(nil, fieldKey, protowire.BytesType), kv.key)
		_, follows = r.live[string(kv.key)]
	} else {
		var err error
		if kv, err = parseEntry(value); err != nil {
			return err
		}
		follows = kv.modified == at.main && kv.version == r.live[string(kv.key)].number+1
	}
	if !follows {
		return fmt.Errorf("%w: a change in revision %d does not follow from those before it", archive.ErrDamaged, at.main)
	}
	return r.add(at, kv, value)
}

// ErrHashDiffers is the error for a backup that is whole, and is not what the cluster had.
var ErrHashDiffers = errors.New("the restored keys differ from the live cluster's")

func (r *replay) compareHash() error {
	if r.hash.Revision != r.revision || r.compacted > r.hash.Compacted {
		return nil
	}
	got, err := r.hashKV()
	if err == nil && got != r.hash.Value {
		return fmt.Errorf("%w at revision %d: their hash is %d, and it recorded %d", ErrHashDiffers, r.revision, got, r.hash.Value)
	}
	r.hashed = r.revision
	return err
}

// hashKV is etcd's HashKV of the current revision, compacted at the horizon.
func (d *Database) hashKV() (uint32, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	sum.Write(schema.Key.Name())
	err := d.keys.ForEach(func(key, value []byte) error {
		if at := parsePosition(key); at.main <= d.horizon {
			kv, err := parseEntry(value)
			if err != nil || at.tombstone || len(d.live) > 0 && d.live[string(kv.key)].position != at {
				return err
			}
		}
		sum.Write(key)
		sum.Write(value)
		return nil
	})
	return sum.Sum32(), err
}

func (r *replay) point() member.Point {
	return archive.Object{Last: r.revision, UnixMilli: r.unixMilli}.Point()
}
