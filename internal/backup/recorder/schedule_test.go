package recorder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/member"
)

func TestSnapshotDue(t *testing.T) {
	taken := time.Unix(1000, 0)
	whole := func(size int64, log ...archive.Object) chainState {
		return chainState{found: true, Chain: catalog.Chain{Snapshot: archive.Object{Last: 1, UnixMilli: taken.UnixMilli(), Size: size}, Log: log}}
	}
	failed := func(at time.Time) archive.Head {
		return archive.Head{Verified: member.Verification{Point: member.Point{Time: at}, Error: "damaged"}}
	}
	for _, test := range []struct {
		chain chainState
		head  archive.Head
		after time.Duration
		want  string
	}{
		{whole(1), archive.Head{}, time.Minute, ""},
		{chainState{}, archive.Head{}, 0, "there is none"},
		{chainState{found: true, broken: true}, archive.Head{}, 0, "the log has a gap"},
		{whole(1), archive.Head{}, time.Hour, "it is time"},
		{whole(1, archive.Object{Last: 9, Size: 64 << 20}), archive.Head{}, 0, "the log is long"},
		{whole(1<<30, archive.Object{Last: 9, Size: 64 << 20}), archive.Head{}, 0, ""},
		{whole(1, archive.Object{Last: 3_000_000}), archive.Head{}, 0, "the log is long"},
		{whole(1, make([]archive.Object, 5000)...), archive.Head{}, 0, "the log is long"},
		{whole(1), failed(taken.Add(time.Second)), time.Minute, "the last verification failed"},
		{whole(1), failed(taken.Add(-time.Second)), time.Minute, ""},
		{whole(1), archive.Head{Settings: "other"}, time.Minute, "users, roles or recipients have changed"},
		{whole(1 << 30), archive.Head{Settings: "other"}, time.Minute, ""},
	} {
		if got := snapshotDue(test.chain, test.head, "", member.Backup{SnapshotEvery: time.Hour}, taken.Add(test.after)); got != test.want {
			t.Errorf("got %q, want %q, after %s with %+v", got, test.want, test.after, test.head)
		}
	}
}

func TestDatesFromAClockThatJumpedAheadPutNothingOff(t *testing.T) {
	now, policy := time.Unix(1000, 0), member.Backup{SnapshotEvery: time.Hour, VerifyEvery: time.Hour}
	ahead := now.Add(60 * 24 * time.Hour)
	head := archive.Head{Tried: ahead, Verified: member.Verification{Point: member.Point{Time: ahead}, Error: "damaged"}}
	chain := chainState{found: true, Chain: catalog.Chain{Snapshot: archive.Object{UnixMilli: ahead.UnixMilli()}}}
	for age, want := range map[time.Duration]string{time.Minute: "", time.Hour: "it is time"} {
		chain.sinceOwn = age
		if got := snapshotDue(chain, head, "", policy, now); got != want {
			t.Errorf("after %s: got %q, want %q", age, got, want)
		}
	}
	if chain.sinceOwn = time.Minute; snapshotDue(chain, head, "other users", policy, now) == "" || !verificationDue(chain, head, policy, now) {
		t.Error("a change of users or a verification waits for that date")
	}
}

func TestAVerificationThatKilledItsMemberIsNotBegunByTheNext(t *testing.T) {
	tried := time.Unix(1000, 0)
	for after, want := range map[time.Duration]bool{time.Minute: false, time.Hour: true} {
		if verificationDue(chainState{found: true}, archive.Head{Tried: tried}, member.Backup{VerifyEvery: time.Hour}, tried.Add(after)) != want {
			t.Errorf("after %s: want %t", after, want)
		}
	}
}

func events(size int, revisions ...int64) (list []*mvccpb.Event) {
	for _, revision := range revisions {
		list = append(list, &mvccpb.Event{Kv: &mvccpb.KeyValue{Key: []byte("k"), ModRevision: revision, Value: make([]byte, size)}})
	}
	return list
}

func TestAFullFeedStopsTheReading(t *testing.T) {
	f := newFeed()
	added := make(chan error)
	go func() { added <- f.add(context.Background(), events(maxSize, 2)) }()
	<-f.full
	select {
	case <-added:
		t.Fatal("there was room beyond the limit")
	default:
	}
	if taken := f.take(); taken.Last != 2 || <-added != nil || f.take() != nil {
		t.Fatalf("took %+v", taken.Object())
	}
}

// fakeWatch gives responses that a real etcd gives only at sizes and moments that a test cannot choose.
type fakeWatch struct {
	pb.Watch_WatchClient
	responses []*pb.WatchResponse
}

func (f *fakeWatch) Recv() (*pb.WatchResponse, error) {
	next := f.responses[0]
	f.responses = f.responses[1:]
	return next, nil
}

func TestOnlyWholeRevisionsInOrderAreRead(t *testing.T) {
	stream := changeStream{after: 1, stream: &fakeWatch{responses: []*pb.WatchResponse{
		{Events: events(0, 2, 3), Fragment: true}, {Events: events(0, 3), Fragment: true}, {Events: events(0, 3, 4)}, {}, {Events: events(0, 6)},
	}}}
	for _, want := range []struct{ events, after int }{{1, 2}, {4, 4}} {
		if got, err := stream.next(); err != nil || len(got) != want.events || stream.after != int64(want.after) {
			t.Fatalf("%d events up to revision %d, %v; want %+v", len(got), stream.after, err, want)
		}
	}
	if _, err := stream.next(); err == nil {
		t.Fatal("a skipped revision went unnoticed")
	}
}

func TestAWatchMayBeginEarly(t *testing.T) {
	stream := changeStream{after: 7, began: 7, stream: &fakeWatch{responses: []*pb.WatchResponse{{Events: events(0, 6)}, {Events: events(0, 7, 8)}}}}
	if got, err := stream.next(); err != nil || len(got) != 1 || stream.after != 8 {
		t.Errorf("got %v and %v, want revision 8", got, err)
	}
}

func TestSnapshotsOfAFleetSpreadOutAndAreNeverLate(t *testing.T) {
	const clusters, every = 1000, 24 * time.Hour
	began, perHour := time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC), map[int]int{}
	for i := range clusters {
		chain := chainState{found: true}
		chain.Lineage, chain.Snapshot.UnixMilli = string(member.Token(fmt.Sprint(i)).History()), began.UnixMilli()
		for now := began; now.Before(began.Add(3 * every)); now = now.Add(10 * time.Minute) {
			if age := now.Sub(chain.Snapshot.Point().Time); age > every {
				t.Fatalf("the snapshot of cluster %d is %s old", i, age)
			} else if snapshotDue(chain, archive.Head{}, "", member.Backup{SnapshotEvery: every}, now) == "" {
				continue
			}
			if chain.Snapshot.UnixMilli = now.UnixMilli(); !now.Before(began.Add(2 * every)) {
				perHour[now.Hour()]++
			}
		}
	}
	if counts := slices.Collect(maps.Values(perHour)); len(counts) != 24 || slices.Max(counts) > 2*clusters/24 {
		t.Errorf("the third day's snapshots by the hour: %v", perHour)
	}
}
