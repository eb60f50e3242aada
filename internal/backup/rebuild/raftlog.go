package rebuild

import (
	"encoding/binary"
	"errors"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/etcdserver/api/snap"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.uber.org/zap"
)

// advanceLog has a new member's raft log begin at the index, as a follower's does after a leader's snapshot.
func (d *Database) advanceLog(dir string, index uint64) (err error) {
	snapshots := snap.New(zap.NewNop(), filepath.Join(dir, "member", "snap"))
	snapshot, err := snapshots.Load()
	if err != nil {
		return err
	}
	at := snapshot.GetMetadata()
	log, err := wal.Open(zap.NewNop(), filepath.Join(dir, "member", "wal"), &walpb.Snapshot{Index: new(at.GetIndex()), Term: new(at.GetTerm())})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	_, state, _, err := log.ReadAll()
	if err != nil {
		return err
	}
	at.Index, state.Commit = &index, &index
	return errors.Join(
		snapshots.SaveSnap(snapshot),
		log.SaveSnapshot(&walpb.Snapshot{Index: &index, Term: new(at.GetTerm()), ConfState: at.GetConfState()}),
		log.Save(state, nil),
		log.Sync(),
		d.tx.Bucket(schema.Meta.Name()).Put(schema.MetaConsistentIndexKeyName, binary.BigEndian.AppendUint64(nil, index)),
	)
}
