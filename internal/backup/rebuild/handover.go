package rebuild

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/lease/leasepb"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

// The log has nothing of these buckets.
var (
	authBuckets  = []backend.Bucket{schema.Auth, schema.AuthUsers, schema.AuthRoles}
	finalBuckets = append([]backend.Bucket{schema.Lease}, authBuckets...)
)

func entriesOf(bucket *bolt.Bucket) (entries []archive.Entry) {
	if bucket != nil {
		_ = bucket.ForEach(func(key, value []byte) error {
			entries = append(entries, archive.Entry{Key: bytes.Clone(key), Value: bytes.Clone(value)})
			return nil
		})
	}
	return entries
}

// Stopped is the database of a member whose etcd has ended. It is only read.
type Stopped struct {
	Final archive.Final
	db    *bolt.DB
	tx    *bolt.Tx
}

// OpenStopped fails if etcd has the file open.
func OpenStopped(path string) (*Stopped, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s := &Stopped{db: db}
	if s.tx, err = db.Begin(false); err != nil || s.tx.Bucket(schema.Key.Name()) == nil || s.tx.Bucket(schema.Meta.Name()) == nil {
		s.Close()
		return nil, fmt.Errorf("%s is no etcd database", path)
	}
	last, _ := s.tx.Bucket(schema.Key.Name()).Cursor().Last()
	s.Final = archive.Final{Compacted: compactedIn(s.tx), Buckets: map[string][]archive.Entry{}}
	s.Final.Revision = max(1, s.Final.Compacted, parsePosition(last).main)
	s.Final.Index, _ = dbfile.Index(path) // Only simple tokens need it, and those of a cluster with none are long expired.
	for _, bucket := range finalBuckets {
		s.Final.Buckets[bucket.String()] = entriesOf(s.tx.Bucket(bucket.Name()))
	}
	return s, nil
}

// Close lets etcd have the file again.
func (s *Stopped) Close() {
	if s.tx != nil {
		_ = s.tx.Rollback()
	}
	_ = s.db.Close()
}

// pieceSize is where a run of changes is cut, at the end of a revision.
const pieceSize = 4 << 20

// Changes yields all that came after a revision, which must not have been compacted, as if seen at one time.
func (s *Stopped) Changes(after int64, seen time.Time) iter.Seq2[*archive.Changes, error] {
	return func(yield func(*archive.Changes, error) bool) {
		changes, entries := &archive.Changes{}, s.tx.Bucket(schema.Key.Name()).Cursor()
		for key, value := entries.Seek(position{main: after + 1}.bytes()); key != nil; key, value = entries.Next() {
			at, event := parsePosition(key), &mvccpb.Event{Kv: &mvccpb.KeyValue{}}
			if at.main > changes.Last && changes.Size() >= pieceSize {
				if !yield(s.withTTLs(changes), nil) {
					return
				}
				changes = &archive.Changes{}
			}
			err := proto.Unmarshal(value, event.Kv)
			if event.Kv.ModRevision = at.main; at.tombstone {
				event.Type = mvccpb.Event_DELETE
			}
			if err = cmp.Or(err, changes.Add(event, seen.UnixMilli())); err != nil {
				yield(nil, err)
				return
			}
		}
		if changes.First != 0 {
			yield(s.withTTLs(changes), nil)
		}
	}
}

func (s *Stopped) withTTLs(changes *archive.Changes) *archive.Changes {
	for id := range changes.Leases {
		var lease leasepb.Lease
		if leases := s.tx.Bucket(schema.Lease.Name()); leases != nil && proto.Unmarshal(leases.Get(leaseKey(id)), &lease) == nil {
			changes.Leases[id] = lease.TTL
		}
	}
	return changes
}

// WriteSnapshot writes the content of a snapshot: what etcd would have streamed, in records.
func (s *Stopped) WriteSnapshot(content io.Writer) error {
	records, sum := databaseRecords{content}, sha256.New()
	if _, err := s.tx.WriteTo(io.MultiWriter(records, sum)); err != nil {
		return err
	}
	_, err := records.Write(sum.Sum(nil))
	return err
}

type databaseRecords struct{ to io.Writer }

func (d databaseRecords) Write(data []byte) (int, error) {
	return len(data), archive.Record{Tag: archive.TagDatabase, Data: data}.Write(d.to)
}

// Content is equal for replicas that would be the same after Promote, in all that etcd's members must agree on.
func (r *Replica) Content(token member.DemotionToken) member.Digest {
	sum := sha256.New()
	fmt.Fprintln(sum, r.Notes.Copy.Epoch, r.revision, r.Keys(), r.Minor(), r.Notes.Differs, token)
	for _, bucket := range authBuckets {
		if token == "" {
			fmt.Fprintln(sum, entriesOf(r.tx.Bucket(bucket.Name())))
		}
	}
	return member.Digest(fmt.Sprintf("%.8x", sum.Sum(nil)))
}

// Promote spends the replica, and makes an etcd data directory of it on the same disk. The final is nil in a failover,
// which keeps the leases that keys have, since only those are the same in every copy.
func (r *Replica) Promote(dir string, first FirstMember, final *archive.Final) (err error) {
	if final == nil {
		err = r.dropIdleLeases()
	} else if err = r.Compact(final.Compacted); err == nil {
		first.Seamless, first.Index, err = true, final.Index, r.replaceBuckets(final)
	}
	if err = cmp.Or(err, r.tx.DeleteBucket(notesBucket)); err != nil {
		return err
	}
	return r.Install(dir, first)
}

func (d *Database) replaceBuckets(final *archive.Final) error {
	for _, bucket := range finalBuckets {
		if err := d.empty(bucket); err != nil {
			return err
		}
		for _, entry := range final.Buckets[bucket.String()] {
			if err := d.tx.Bucket(bucket.Name()).Put(entry.Key, entry.Value); err != nil {
				return err
			}
		}
	}
	return nil
}
