package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
)

const (
	writesAtOnce = 8
	// A write counts once more against the rate for each bytesPerWrite of its value.
	bytesPerWrite = 4 << 10
	// paceSlack makes up for timers that are coarser than the pause between two writes.
	paceSlack = 10 * time.Millisecond
	// In a longPause, a restore could come and go with no call failing.
	longPause = 100 * time.Millisecond
	callLimit = 10 * time.Second
	// outagePatience outlasts an election or a restart of the member.
	outagePatience = time.Minute
	maxLeft        = 100
)

// rewriter makes an undo's writes. Each key gets a revision of its own, as from any client.
type rewriter struct {
	conn     grpc.ClientConnInterface
	excerpts *rebuild.Excerpts
	past     *rebuild.Excerpt
	now      keyspace.State
	// cluster is etcd's ID, which a restore changes.
	cluster uint64
	// leases has the one that takes the place of each old one.
	leases map[int64]int64

	mu   sync.Mutex
	done *member.Undone
}

func (w *rewriter) run(ctx context.Context, keys []member.Key, rate int) error {
	group, writing := errgroup.WithContext(ctx)
	group.SetLimit(writesAtOnce)
	due := time.Now()
	for _, key := range keys {
		pause := time.Until(due)
		select {
		case <-time.After(pause):
		case <-writing.Done():
			return cmp.Or(group.Wait(), ctx.Err())
		}
		if pause > longPause {
			if err := w.retry(writing, w.checkEpoch); err != nil {
				return cmp.Or(group.Wait(), err)
			}
		}
		if earliest := time.Now().Add(-paceSlack); due.Before(earliest) {
			due = earliest
		}
		held := w.past.State[key]
		due = due.Add(time.Second * time.Duration(1+held.Size/bytesPerWrite) / time.Duration(rate))
		if err := w.retry(writing, func(ctx context.Context) error { return w.revive(ctx, held.Lease) }); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		lease := w.leases[held.Lease]
		group.Go(func() error {
			return w.retry(writing, func(ctx context.Context) error { return w.write(ctx, key, lease) })
		})
	}
	return group.Wait()
}

// revive keeps a lease that is still alive, and otherwise grants one as long.
func (w *rewriter) revive(ctx context.Context, old int64) error {
	if old == 0 || w.leases[old] != 0 {
		return nil
	}
	client := pb.NewLeaseClient(w.conn)
	left, err := client.LeaseTimeToLive(ctx, &pb.LeaseTimeToLiveRequest{ID: old})
	if err != nil {
		return err
	} else if left.TTL > 0 {
		w.leases[old] = old
		return nil
	}
	granted, err := client.LeaseGrant(ctx, &pb.LeaseGrantRequest{TTL: cmp.Or(w.past.TTLs[old], rebuild.UnknownTTL)})
	w.leases[old] = granted.GetID()
	return err
}

// write may be repeated: if its compare fails and the key is as wanted, an earlier attempt has made it so.
func (w *rewriter) write(ctx context.Context, key member.Key, lease int64) error {
	held, name := w.past.State[key], []byte(key)
	value, err := w.excerpts.Value(held)
	if err != nil {
		return err
	}
	change := &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: name}}}
	if held.Exists() {
		change.Request = &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: name, Value: value, Lease: lease}}
	}
	answer, err := pb.NewKVClient(w.conn).Txn(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{{Key: name, Target: pb.Compare_MOD, TargetUnion: &pb.Compare_ModRevision{ModRevision: w.now[key].Modified}}},
		Success: []*pb.RequestOp{change},
		Failure: []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: name}}}},
	})
	if errors.Is(rpctypes.Error(err), rpctypes.ErrLeaseNotFound) { // It has expired again, and would have taken the key along.
		w.count(key, false)
		return nil
	} else if err != nil {
		return fmt.Errorf("write %s: %w", key, err)
	}
	written := answer.Succeeded
	if !written {
		found := answer.Responses[0].GetResponseRange().GetKvs()
		written = len(found) == 0 && !held.Exists() ||
			len(found) == 1 && held.Exists() && bytes.Equal(found[0].Value, value) && (found[0].Lease == 0) == (lease == 0)
	}
	w.count(key, written)
	return nil
}

func (w *rewriter) count(key member.Key, written bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case !written:
		if w.done.Changed++; len(w.done.Left) < maxLeft {
			w.done.Left = append(w.done.Left, key)
		}
	case !w.past.State[key].Exists():
		w.done.Deleted++
	case w.now[key].Exists():
		w.done.Reverted++
	default:
		w.done.Created++
	}
}

func (w *rewriter) status(ctx context.Context) (*pb.StatusResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return pb.NewMaintenanceClient(w.conn).Status(ctx, &pb.StatusRequest{})
}

var errRestored = errors.New("the cluster was restored meanwhile")

// checkEpoch is needed since after a restore the compares could hold, and the plan would be for other data.
func (w *rewriter) checkEpoch(ctx context.Context) error {
	now, err := w.status(ctx)
	if err == nil && now.Header.ClusterId != w.cluster {
		return errRestored
	}
	return err
}

func (w *rewriter) retry(ctx context.Context, call func(context.Context) error) (err error) {
	for deadline := time.Now().Add(outagePatience); ; time.Sleep(outagePatience / 200) {
		if err != nil {
			err = w.checkEpoch(ctx)
		}
		if err == nil {
			bounded, cancel := context.WithTimeout(ctx, callLimit)
			err = call(bounded)
			cancel()
		}
		code := status.Code(err)
		passing := code == codes.Unavailable || code == codes.DeadlineExceeded || errors.Is(err, rpctypes.ErrGRPCRequestTooManyRequests)
		if !passing || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
