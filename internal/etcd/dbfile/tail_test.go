package dbfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newWAL is etcd's own, with files that hold a few entries each.
func newWAL(t testing.TB) (dir string, log *wal.WAL, save func(term, first, last uint64)) {
	before := wal.SegmentSizeBytes
	dir, wal.SegmentSizeBytes = filepath.Join(t.TempDir(), "wal"), 4096
	log, err := wal.Create(zap.NewNop(), dir, nil)
	check(t, err)
	t.Cleanup(func() { _, wal.SegmentSizeBytes = log.Close(), before })
	return dir, log, func(term, first, last uint64) {
		for index := first; index <= last; index++ {
			check(t, log.Save(&raftpb.HardState{Term: &term}, []*raftpb.Entry{{Term: &term, Index: new(index), Data: make([]byte, 1001)}}))
		}
	}
}

func indexes(t testing.TB, tail *Tail) (seen string) {
	check(t, tail.Read(func(entry LogEntry) bool {
		if seen += fmt.Sprint(" ", entry.Index); entry.Replaced {
			seen += "!"
		}
		return true
	}))
	return seen
}

func TestATailFollowsAWALAcrossItsFiles(t *testing.T) {
	dir, log, save := newWAL(t)
	save(1, 1, 2)
	tail, err := TailFrom(dir, 1)
	check(t, err)
	defer tail.Close()
	expect := func(want string) {
		t.Helper()
		if got := indexes(t, tail); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect(" 1 2")
	expect("")
	save(1, 3, 12)
	save(2, 11, 11)
	expect(" 3 4 5 6 7 8 9 10 11 12 11")
	for _, index := range []uint64{9, 30} { // Its own snapshot, and then the leader's.
		check(t, log.SaveSnapshot(&walpb.Snapshot{Index: &index, Term: new(uint64(2)), ConfState: &raftpb.ConfState{}}))
	}
	expect(" 30!")

	late, err := TailFrom(dir, 10)
	check(t, err)
	defer late.Close()
	if got := indexes(t, late); got != " 6 7 8 9 10 11 12 11 30!" {
		t.Errorf("from index 10, got %q", got)
	}
}

// Whatever follows the whole records, as while etcd is in the middle of a write, is not an entry.
func FuzzTail(f *testing.F) {
	dir, _, save := newWAL(f)
	save(1, 1, 2)
	whole, err := TailRecent(dir)
	check(f, err)
	defer whole.Close()
	indexes(f, whole)
	data, err := os.ReadFile(whole.file.Name())
	check(f, err)
	data = data[:whole.offset:whole.offset]
	f.Add(data[len(data)-1048 : len(data)-500])
	f.Add(data[len(data)-1048:])
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, end []byte) {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "0-0.wal"), append(data, end...), 0o600))
		tail, err := TailRecent(dir)
		check(t, err)
		defer tail.Close()
		if got := indexes(t, tail); got != " 1 2" {
			t.Errorf("got %q", got)
		}
	})
}
