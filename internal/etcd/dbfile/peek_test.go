package dbfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// write makes a database with that many revisions, among buckets large enough to split the root.
func write(t testing.TB, revisions, valueSize, others int) (*bolt.DB, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, NoGrowSync: true})
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(err)
	t.Cleanup(func() { _ = db.Close() })
	must(db.Update(func(tx *bolt.Tx) error {
		for i := range others {
			bucket, err := tx.CreateBucket(fmt.Appendf(nil, "%c-bucket", 'e'+i))
			must(err)
			must(bucket.Put([]byte("a"), make([]byte, 900)))
		}
		keys, err := tx.CreateBucket([]byte("key"))
		for revision := 2; revision <= revisions; revision++ {
			must(keys.Put(append(binary.BigEndian.AppendUint64(nil, uint64(revision)), "_12345678"...), make([]byte, valueSize)))
		}
		return err
	}))
	return db, path
}

func TestReadsTheRevisionOfAnOpenDatabase(t *testing.T) {
	for _, test := range []struct{ revisions, valueSize, others int }{{1, 0, 0}, {3, 10, 2}, {3, 10, 12}, {5000, 300, 12}, {9, 20_000, 1}} {
		db, path := write(t, test.revisions, test.valueSize, test.others)
		revision, before, err := File(path)
		if err != nil || revision != int64(test.revisions) {
			t.Errorf("%+v: revision %d, %v", test, revision, err)
		}
		if err := db.Update(func(*bolt.Tx) error { return nil }); err != nil {
			t.Fatal(err)
		}
		if _, after, err := File(path); err != nil || after == before {
			t.Errorf("%+v: the version stays %d after a commit, %v", test, after, err)
		}
	}
}

type countingReader struct {
	*bytes.Reader
	reads int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.reads++
	return c.Reader.ReadAt(p, offset)
}

func FuzzRead(f *testing.F) {
	_, path := write(f, 30, 200, 3)
	seed, err := os.ReadFile(path)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add(seed[:5000])
	f.Fuzz(func(t *testing.T, database []byte) {
		from := &countingReader{Reader: bytes.NewReader(database)}
		if _, _, _ = Read(from); from.reads > 5000 {
			t.Fatalf("%d reads", from.reads)
		}
	})
}
