package recorder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/backup/archive"
)

const (
	// startLimit bounds the few calls before a snapshot streams. The store bounds the stream.
	startLimit = time.Minute
	// maxHashed is the largest database that is hashed. A member applies nothing while it hashes, which
	// takes some tenths of a second at this size.
	maxHashed = 1 << 30
	hashLimit = 30 * time.Second
)

// writeSnapshot streams etcd's database into the store. The stream does not say which revision it has, so
// the changes that were made while it began are stored with it: they bring it to one that is known.
func (r *Recorder) writeSnapshot(ctx context.Context) (archive.Object, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	starting := time.AfterFunc(startLimit, func() { cancel(errors.New("etcd did not answer")) })
	defer starting.Stop()
	stream, chunk, changes, err := r.beginSnapshot(ctx)
	if err != nil {
		return archive.Object{}, fmt.Errorf("begin a snapshot: %w", err)
	}
	starting.Stop()
	object := archive.Object{Kind: archive.KindSnapshot, First: changes.Last, Last: changes.Last, UnixMilli: time.Now().UnixMilli()}
	if chain, _ := r.newest(); chain.Snapshot.Last == object.Last { // Of two with one revision, the later date counts.
		object.UnixMilli = max(object.UnixMilli, chain.Snapshot.UnixMilli+1)
	}
	r.leases.fill(ctx, changes.Leases)
	return r.Repo.Write(ctx, r.history, object, func(content io.Writer) error {
		for {
			if err := (archive.Record{Tag: archive.TagDatabase, Data: chunk.Blob}).Write(content); err != nil {
				return err
			}
			if err := stream.RecvMsg(chunk); errors.Is(err, io.EOF) {
				return changes.Write(content)
			} else if err != nil {
				return fmt.Errorf("etcd broke off the snapshot: %w", err)
			}
		}
	})
}

func (r *Recorder) beginSnapshot(ctx context.Context) (pb.Maintenance_SnapshotClient, *pb.SnapshotResponse, *archive.Changes, error) {
	// A linearizable read shows that this member has caught up.
	if err := r.read(ctx, 0); err != nil {
		return nil, nil, nil, err
	}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	watch, err := watchAfter(watching, r.Etcd, 0)
	if err != nil {
		return nil, nil, nil, err
	}
	stream, err := r.maintenance.Snapshot(ctx, &pb.SnapshotRequest{})
	if err != nil {
		return nil, nil, nil, err
	}
	chunk, err := stream.Recv()
	if err != nil {
		return nil, nil, nil, err
	}
	status, err := r.status(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	changes := &archive.Changes{Last: watch.after}
	for changes.Last < status.Header.Revision && err == nil {
		err = collect(watch, changes)
	}
	return stream, chunk, changes, err
}

func collect(watch *changeStream, into *archive.Changes) error {
	events, err := watch.next()
	for _, event := range events {
		err = errors.Join(err, into.Add(event, time.Now().UnixMilli()))
	}
	return err
}

// recordHash stores the live cluster's hash of the last revision that can be restored, for a verification
// to compare. One that cannot be had is no failure: the verification says that it had none.
func (r *Recorder) recordHash(ctx context.Context) (revision int64, _ error) {
	status, err := r.status(ctx)
	if err != nil || status.DbSizeInUse > maxHashed {
		return 0, err
	}
	chain, _ := r.newest()
	revision = chain.End().Revision
	bounded, cancel := context.WithTimeout(ctx, hashLimit)
	defer cancel()
	answer, err := r.maintenance.HashKV(bounded, &pb.HashKVRequest{Revision: revision})
	if err != nil {
		r.Log.Info("no hash is recorded", "revision", revision, "error", err)
		return 0, nil
	}
	return revision, r.changeHead(ctx, func(head *archive.Head) {
		head.Hash = archive.Hash{Revision: revision, Compacted: max(answer.CompactRevision, 0), Value: answer.Hash}
	})
}
