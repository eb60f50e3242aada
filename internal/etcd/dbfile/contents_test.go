package dbfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

// databaseOf has a key for each value, in their order.
func databaseOf(t testing.TB, values [][]byte) []byte {
	path := filepath.Join(t.TempDir(), "db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bolt.Tx) error {
		keys, _ := tx.CreateBucket([]byte("key"))
		meta, _ := tx.CreateBucket([]byte("meta"))
		err := meta.Put([]byte("finishedCompactRev"), binary.BigEndian.AppendUint64(nil, 1))
		for i, value := range values {
			stored, _ := proto.Marshal(&mvccpb.KeyValue{Key: fmt.Append(nil, i), Value: value, Version: 1})
			err = errors.Join(err, keys.Put(binary.BigEndian.AppendUint64(nil, uint64(i+2)), stored))
		}
		return err
	})
	closeErr := db.Close()
	data, readErr := os.ReadFile(path)
	if err = errors.Join(err, closeErr, readErr); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestContentsAreWhatBboltWrote(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, count := range []int{0, 2, 40, 5000} {
		var want, got [][]byte
		for i := range count {
			want = append(want, bytes.Repeat([]byte{byte(i)}, 1+random.IntN([]int{20, 20, 20_000}[i%3])))
		}
		contents, err := Open(bytes.NewReader(databaseOf(t, want)))
		if err != nil {
			t.Fatal(err)
		}
		err = contents.Backward(func(kv KeyValue) error {
			got = append(got, bytes.Clone(kv.Value))
			return nil
		})
		if slices.Reverse(got); err != nil || !slices.EqualFunc(got, want, bytes.Equal) || contents.Revision != int64(count+1) || contents.Compacted != 1 {
			t.Errorf("%d of %d values were read, up to revision %d: %v", len(got), count, contents.Revision, err)
		}
	}
}

func FuzzContents(f *testing.F) {
	whole := databaseOf(f, slices.Repeat([][]byte{make([]byte, 300)}, 60))
	f.Add(uint32(4*os.Getpagesize()+8), []byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint32, damage []byte) {
		data := bytes.Clone(whole)
		copy(data[int(at)%len(data):], damage)
		contents, err := Open(bytes.NewReader(data))
		if err != nil {
			return
		}
		visits := 0
		_ = contents.Backward(func(KeyValue) error {
			if visits++; visits > len(data) {
				t.Fatal("the walk does not end")
			}
			return nil
		})
	})
}
