package etcdlink

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"quorate.dev/quorate/internal/core/member"
)

func is(err, want error) bool { return errors.Is(rpctypes.Error(err), want) }

// Compact drops the history before a revision, unless that is zero, and returns once this member has freed its pages.
func (l *Link) Compact(ctx context.Context, revision int64) error {
	if revision == 0 {
		return nil
	}
	// Pages count as free only after a further commit, which the second call brings about.
	for range 2 {
		if _, err := l.KV.Compact(ctx, &pb.CompactionRequest{Revision: revision, Physical: true}); err != nil && !is(err, rpctypes.ErrCompacted) {
			return fmt.Errorf("compact: %w", err)
		}
	}
	return nil
}

// Defragment blocks this member's reads and applies until it returns.
func (l *Link) Defragment(ctx context.Context) error {
	_, err := l.Maintenance.Defragment(ctx, &pb.DefragmentRequest{})
	return err
}

// Commit returns once all that this member has applied is in its database's file. etcd does that before a snapshot.
func (l *Link) Commit(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := l.Maintenance.Snapshot(ctx, &pb.SnapshotRequest{})
	if err == nil {
		_, err = stream.Recv()
	}
	return err
}

// Disarm clears the alarms that match.
func (l *Link) Disarm(ctx context.Context, match func(raisedBy member.ID, alarm string) bool) error {
	active, err := l.Maintenance.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET})
	for _, alarm := range active.GetAlarms() {
		if err == nil && match(member.ID(alarm.GetMemberID()), alarm.GetAlarm().String()) {
			_, err = l.Maintenance.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.GetMemberID(), Alarm: alarm.GetAlarm()})
		}
	}
	return err
}

// Downgrade has the cluster convert its data for an older minor version. Zero cancels that.
func (l *Link) Downgrade(ctx context.Context, minor int) error {
	request, repeated := &pb.DowngradeRequest{Action: pb.DowngradeRequest_ENABLE, Version: fmt.Sprintf("3.%d", minor)}, rpctypes.ErrDowngradeInProcess
	if minor == 0 {
		request, repeated = &pb.DowngradeRequest{Action: pb.DowngradeRequest_CANCEL}, rpctypes.ErrNoInflightDowngrade
	}
	if _, err := l.Maintenance.Downgrade(ctx, request); err != nil && !is(err, repeated) {
		return fmt.Errorf("etcd refused: %w", rpctypes.Error(err))
	}
	return nil
}

// Hash hashes the keys up to the order's revision, once this member has applied all that is committed.
func (l *Link) Hash(ctx context.Context, order member.HashOrder) (member.Hash, error) {
	now, err := l.KV.Range(ctx, &pb.RangeRequest{Key: []byte(barrierKey), CountOnly: true})
	if err != nil {
		return member.Hash{}, err
	}
	// A member that lacks the revision has lost writes, or the leader has made some up. Either way its
	// own latest hash differs. Asking for the latest also gets past a cache that only some members have.
	request := &pb.HashKVRequest{}
	if now.GetHeader().GetRevision() > order.Revision {
		request.Revision = order.Revision
	}
	answer, err := l.Maintenance.HashKV(ctx, request)
	if err == nil && request.GetRevision() == 0 && answer.GetHeader().GetRevision() > order.Revision {
		answer, err = l.Maintenance.HashKV(ctx, &pb.HashKVRequest{Revision: order.Revision})
	}
	if err != nil {
		return member.Hash{}, err
	}
	hash := member.Hash{HashOrder: order, Compacted: answer.GetCompactRevision(), Sum: answer.GetHash()}
	// With no live key, etcd also hashes whatever a compaction has yet to delete, which differs between good members.
	live, err := l.KV.Range(ctx, &pb.RangeRequest{
		Key: []byte{0}, RangeEnd: []byte{0}, Revision: min(order.Revision, answer.GetHeader().GetRevision()), CountOnly: true, Serializable: true,
	})
	if live.GetCount() == 0 {
		hash.Sum = 0
	}
	return hash, err
}
