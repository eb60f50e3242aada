package recorder

import (
	"path/filepath"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"

	"quorate.dev/quorate/internal/core/keyspace"
)

func TestNoNameIsGivenUntilTheWALHasWhatWasApplied(t *testing.T) {
	a := &authors{wal: filepath.Join(t.TempDir(), "wal")}
	log, err := wal.Create(zap.NewNop(), a.wal, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	a.begin(keyspace.Mark{})
	for _, step := range []struct {
		what        string
		term, index uint64
		enough      bool
	}{{"a WAL that trails", 1, 1, false}, {"a deposed leader's entry", 1, 2, false}, {"the committed entry", 2, 2, true}} {
		if err := log.Save(&raftpb.HardState{Term: &step.term}, []*raftpb.Entry{{Term: &step.term, Index: &step.index}}); err != nil {
			t.Fatal(err)
		}
		if heard, err := a.catchUp(t.Context(), &pb.StatusResponse{RaftIndex: 2, RaftTerm: 2}); heard != step.enough || err != nil {
			t.Errorf("with %s: %t, %v", step.what, heard, err)
		}
	}
}
