package recorder

import (
	"errors"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
)

// fakeWatch answers with one event for each revision.
type fakeWatch struct {
	pb.Watch_WatchClient
	revisions []int64
}

func (w *fakeWatch) Recv() (*pb.WatchResponse, error) {
	event := &mvccpb.Event{Kv: &mvccpb.KeyValue{ModRevision: w.revisions[0]}}
	w.revisions = w.revisions[1:]
	return &pb.WatchResponse{Events: []*mvccpb.Event{event}}, nil
}

func TestAWatchMayBeginEarlyButSkipsNothing(t *testing.T) {
	stream := &changeStream{stream: &fakeWatch{revisions: []int64{6, 7, 8, 10}}, after: 7, began: 7}
	if events, err := stream.next(); err != nil || len(events) != 1 || stream.after != 8 {
		t.Errorf("got %v and %v, want revision 8", events, err)
	}
	if _, err := stream.next(); !errors.Is(err, errCompacted) {
		t.Errorf("the lack of revision 9 gives %v", err)
	}
}
