package rebuild

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

func emptyReplay(t testing.TB) *replay {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, NoGrowSync: true})
	if err == nil {
		err = errors.Join(db.Update(func(tx *bolt.Tx) error {
			_, keyErr := tx.CreateBucket([]byte("key"))
			_, metaErr := tx.CreateBucket([]byte("meta"))
			return errors.Join(keyErr, metaErr)
		}), db.Close())
	}
	database, openErr := open(path, noHistory)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(database.Close)
	return newReplay(database, noHistory, archive.Hash{})
}

func put(revision, version int64, size int) *mvccpb.Event {
	return &mvccpb.Event{Kv: &mvccpb.KeyValue{Key: []byte("k"), ModRevision: revision, Version: version, Value: make([]byte, size)}}
}

func encode(t testing.TB, events ...*mvccpb.Event) *bytes.Buffer {
	t.Helper()
	var changes archive.Changes
	var content bytes.Buffer
	var err error
	for _, event := range events {
		err = errors.Join(err, changes.Add(event, 1))
	}
	if err := errors.Join(err, changes.Write(&content)); err != nil {
		t.Fatal(err)
	}
	return &content
}

func TestALostChangeIsNoticed(t *testing.T) {
	deletion := &mvccpb.Event{Type: mvccpb.Event_DELETE, Kv: &mvccpb.KeyValue{Key: []byte("other"), ModRevision: 3}}
	for name, second := range map[string]*mvccpb.Event{"a revision": put(4, 2, 0), "a put": put(3, 3, 0), "a deleted key's put": deletion} {
		if err := emptyReplay(t).applyAll(encode(t, put(2, 1, 0), second), second.Kv.ModRevision); !errors.Is(err, archive.ErrDamaged) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

func TestALongLogDoesNotFillTheQuota(t *testing.T) {
	r := emptyReplay(t)
	var events []*mvccpb.Event
	for version := range int64(200) {
		events = append(events, put(version+2, version+1, 256<<10))
	}
	if err := r.applyAll(encode(t, events...), 201); err != nil {
		t.Fatal(err)
	}
	if size, err := r.Export(); err != nil || size > 2<<20 {
		t.Errorf("50 MiB of changes to one key left %d bytes, %v", size, err)
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(encode(f, put(2, 1, 3), put(3, 2, 0)).Bytes())
	f.Fuzz(func(t *testing.T, content []byte) {
		r := emptyReplay(t)
		if err := r.applyAll(bytes.NewReader(content), 3); err == nil && r.Revision() != 3 {
			t.Fatalf("accepted a log that ends at %d", r.Revision())
		}
	})
}

func FuzzParseEntry(f *testing.F) {
	seed, _ := proto.Marshal(&mvccpb.KeyValue{Key: []byte("k"), ModRevision: 3, Version: 2, Lease: -7, Value: []byte("v")})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var want mvccpb.KeyValue
		got, err := dbfile.ParseKeyValue(data)
		if proto.Unmarshal(data, &want) == nil && (err != nil || !bytes.Equal(got.Key, want.Key) || got.Modified != want.ModRevision || got.Version != want.Version || got.Lease != want.Lease) {
			t.Fatalf("got %+v, %v; want %v", got, err, &want)
		}
	})
}

func (r *replay) applyAll(content io.Reader, last int64) error {
	return r.log.read(content, last, r.apply)
}
