package recorder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
)

var errCompacted = errors.New("etcd has compacted changes that were not yet read")

// changeStream is a watch on every key.
type changeStream struct {
	stream pb.Watch_WatchClient
	// after is the last revision that next has returned, or that the watch began after.
	after int64
	// began is what after was at first. etcd tells the present revision only once the watch runs, and so may send
	// changes up to it.
	began int64
	// partial is the part of a revision that has arrived so far.
	partial []*mvccpb.Event
}

// watchAfter begins after a revision or, given zero, after the present one.
func watchAfter(ctx context.Context, etcd grpc.ClientConnInterface, revision int64) (*changeStream, error) {
	create := &pb.WatchCreateRequest{Key: []byte{0}, RangeEnd: []byte{0}, Fragment: true}
	if revision > 0 {
		create.StartRevision = revision + 1
	}
	stream, err := pb.NewWatchClient(etcd).Watch(ctx)
	if err != nil {
		return nil, err
	}
	if err := stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}); err != nil {
		return nil, err
	}
	created, err := receive(stream)
	if err != nil {
		return nil, err
	}
	if revision == 0 {
		revision = created.Header.Revision
	}
	return &changeStream{stream: stream, after: revision, began: revision}, nil
}

func receive(stream pb.Watch_WatchClient) (*pb.WatchResponse, error) {
	response, err := stream.Recv()
	switch {
	case err != nil:
		return nil, err
	case response.CompactRevision != 0:
		return nil, errCompacted
	case response.Canceled:
		return nil, fmt.Errorf("etcd ended the watch: %s", response.CancelReason)
	}
	return response, nil
}

// next returns the events of one or more whole revisions. It goes by the events' own revisions, since
// a response's header may run ahead of them.
func (s *changeStream) next() ([]*mvccpb.Event, error) {
	for {
		response, err := receive(s.stream)
		if err != nil {
			return nil, err
		}
		events := slices.DeleteFunc(response.Events, func(event *mvccpb.Event) bool { return event.Kv.ModRevision <= s.began })
		if len(s.partial) > 0 {
			events = append(s.partial, events...)
		}
		whole := len(events)
		for response.Fragment && whole > 0 && events[whole-1].Kv.ModRevision == events[len(events)-1].Kv.ModRevision {
			whole--
		}
		if events, s.partial = events[:whole], events[whole:]; whole > 0 {
			return events, s.advance(events)
		}
	}
}

// advance trusts no watch to be complete: every revision has at least one event.
func (s *changeStream) advance(events []*mvccpb.Event) error {
	for i, event := range events {
		if revision := event.Kv.ModRevision; revision == s.after+1 {
			s.after++
		} else if revision != s.after || i == 0 {
			return fmt.Errorf("%w: revision %d came after %d", errCompacted, revision, s.after)
		}
	}
	return nil
}

const (
	maxKnownLeases = 20_000
	leaseLookups   = 8
	leaseLimit     = 2 * time.Second
)

// leases finds the TTLs that events leave out.
type leases struct {
	client pb.LeaseClient

	mu    sync.Mutex
	known map[int64]int64
}

// fill sets each TTL that etcd can still tell within the time limit.
func (l *leases) fill(ctx context.Context, ttls map[int64]int64) {
	ctx, cancel := context.WithTimeout(ctx, leaseLimit)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known == nil || len(l.known) > maxKnownLeases {
		l.known = map[int64]int64{}
	}
	var unknown []int64
	for id := range ttls {
		if ttls[id] = l.known[id]; ttls[id] == 0 {
			unknown = append(unknown, id)
		}
	}
	found := make([]int64, len(unknown))
	var group errgroup.Group
	group.SetLimit(leaseLookups)
	for i, id := range unknown {
		group.Go(func() error {
			answer, err := l.client.LeaseTimeToLive(ctx, &pb.LeaseTimeToLiveRequest{ID: id})
			found[i] = answer.GetGrantedTTL()
			return err
		})
	}
	_ = group.Wait() // A restore has a default for the rest.
	for i, id := range unknown {
		ttls[id], l.known[id] = found[i], found[i]
	}
}
