// Package recorder keeps a running cluster backed up: it writes the change log, takes snapshots, has them
// verified, and deletes what has expired. All its progress is in the store, so another may take over at any time.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/core/member"
)

const (
	retryPause = time.Second
	callLimit  = 5 * time.Second
	fencePoll  = 5 * time.Second
	// A writer shows that it is alive every beatIntervals.
	beatIntervals = 12
	// headPause is how often Google's storage lets one object be written.
	headPause = time.Second
	// maxForks is how many a report names.
	maxForks = 5
)

// Options say what is backed up, and where.
type Options struct {
	Etcd grpc.ClientConnInterface
	// Changes is another connection to it, for the log's watch alone.
	Changes grpc.ClientConnInterface
	Repo    *repo.Repo
	// WAL is the directory of the member's.
	WAL string
	// Token and Epoch are the cluster's.
	Token member.Token
	Epoch member.Epoch
	// BesideOlder is as in member.Task.
	BesideOlder bool
	Policy      member.Backup
	Log         *slog.Logger
	// Gauges, unlike AuthStatus, must not write to raft's log.
	Gauges func(context.Context) (Gauges, error)
	// Bequest reads the member's copy of what clients rely on.
	Bequest func() member.Sealed
	// MayVerify says why a verification would put the member or the cluster at risk now.
	MayVerify func(context.Context) error
	// Publish is told of every change in how backups are going.
	Publish func(member.BackupReport)
	// Perform does a task in a process of its own.
	Perform func(context.Context, member.Task) member.TaskState
}

// Gauges is what etcd tells only in its metrics.
type Gauges struct {
	// AuthRevision counts the changes to users and roles.
	AuthRevision int64
	// Compacted is zero until etcd has compacted since it started.
	Compacted int64
	// Minor is the cluster's version, which is that of its oldest member.
	Minor int
}

// Recorder backs up one history.
type Recorder struct {
	Options
	self archive.Self
	// history is the branch that it writes to. It is fixed once open has returned.
	history archive.History
	origin  archive.Origin
	// doubted is set once open has found no proof, and fenced once it must write nothing more.
	doubted bool
	fenced  atomic.Bool
	// opened is set once the log may be flushed.
	opened      atomic.Bool
	maintenance pb.MaintenanceClient
	feed        *feed
	// flushing is held while the log is written, and heading while the head is.
	flushing, heading sync.Mutex
	// sealsHeads is set once the store has refused to overwrite the head.
	sealsHeads bool
	// headAnswered is when the last write of the head ended.
	headAnswered time.Time
	// snapshotAt is when this writer began its last snapshot. Only doChores uses it.
	snapshotAt time.Time
	// unwritten is the piece of log that the store has not taken yet.
	unwritten *archive.Changes
	leases    leases
	authors   authors
	requests  chan request
	wake      chan struct{}
	// received is the last revision that the watch has fed.
	received atomic.Int64

	mu    sync.Mutex
	shelf *catalog.Shelf
	// recent is what was written since the last listing began, which that may have missed.
	recent []archive.Object
	// logged is the revision after which the log goes on.
	logged    int64
	currentAt time.Time
	headStale bool
	endedBy   int64
	fork      string
	locked    bool
	// minor is as in Gauges.
	minor int
	// bequeathed is set while the store has the member's bequest.
	bequeathed bool
	problems   map[activity]member.BackupProblem
}

// activity is something that can fail by itself. The first one that does is reported.
type activity int

const (
	fencing activity = iota
	listing
	logging
	snapshotting
	bequeathing
	watching
	pruning
	activities
)

// New returns a recorder that has not started.
func New(options Options) *Recorder {
	return &Recorder{
		Options: options, self: archive.SelfOf(options.Token, options.Epoch), maintenance: pb.NewMaintenanceClient(options.Etcd), feed: newFeed(),
		leases: leases{client: pb.NewLeaseClient(options.Etcd)}, authors: authors{wal: options.WAL},
		requests: make(chan request), wake: make(chan struct{}, 1),
		shelf: &catalog.Shelf{}, problems: map[activity]member.BackupProblem{},
	}
}

// Run returns when ctx has ended or a later branch has begun, and what etcd had by then has been written, or lastWrite has passed.
func (r *Recorder) Run(ctx context.Context, lastWrite time.Duration) {
	go r.watchFence(ctx)
	for r.open(ctx) != nil {
		if !pause(ctx, 2*retryPause) {
			return
		}
	}
	r.opened.Store(true)
	ctx, overtaken := context.WithCancel(ctx)
	defer overtaken()
	watched, endWatch := context.WithCancel(context.WithoutCancel(ctx))
	var group sync.WaitGroup
	group.Go(func() { r.watch(watched, ctx.Done()) })
	group.Go(func() { r.doChores(ctx) })
	group.Go(func() { r.awaitLaterBranch(ctx); overtaken() })
	group.Go(func() { r.keepFlushing(ctx) })
	<-ctx.Done()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrite)
	defer cancel()
	r.awaitPresent(last, lastWrite/2)
	endWatch()
	group.Wait()
	_ = r.flush(last) // Whoever takes over reads the same changes from etcd.
}

// load lists the store, and notes what competes with this cluster there.
func (r *Recorder) load(ctx context.Context) (repo.Listing, error) {
	found, err := r.Repo.Load(ctx)
	reason := member.BackupStoreFailing
	if stranger := found.Stranger(r.self); stranger != nil {
		reason = member.BackupForeignStore
		err = fmt.Errorf("%s holds another cluster's backups, in %s; give this cluster a backup.url of its own", r.Repo.Name, stranger.Dir())
	}
	if r.note(listing, reason, err); err == nil {
		forks := found.Forks(r.self)
		r.update(func() { r.fork = forks[:min(len(forks), maxForks)].String() })
	}
	return found, err
}

// list brings the shelf up to date with what is really in the store.
func (r *Recorder) list(ctx context.Context) (repo.Listing, error) {
	r.update(func() { r.recent = nil })
	found, err := r.load(ctx)
	if shelf := found.Find(r.history); err == nil && (shelf == nil || !shelf.Has(archive.KindOrigin)) { // The store was emptied.
		err = r.introduce(ctx, found.Catalog, r.history, r.origin)
	}
	if err != nil {
		return found, err
	}
	r.update(func() {
		r.shelf.Snapshots, r.shelf.Log, r.shelf.Others = nil, nil, nil
		if shelf := found.Find(r.history); shelf != nil {
			r.shelf.Snapshots, r.shelf.Log, r.shelf.Others = slices.Clone(shelf.Snapshots), slices.Clone(shelf.Log), slices.Clone(shelf.Others)
		}
		for _, object := range r.recent {
			r.shelf.Add(object)
		}
	})
	return found, nil
}

func (r *Recorder) status(ctx context.Context) (*pb.StatusResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	status, err := r.maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return nil, fmt.Errorf("ask etcd for its revision: %w", err)
	}
	return status, nil
}

// shelve notes an object that the store has taken. The caller holds mu.
func (r *Recorder) shelve(object archive.Object) {
	r.shelf.Add(object)
	r.recent, r.headStale = append(r.recent, object), true
}

func (r *Recorder) changeHead(ctx context.Context, change func(*archive.Head)) error {
	r.update(func() { change(&r.shelf.Head); r.headStale = true })
	return r.writeHead(ctx)
}

func (r *Recorder) writeHead(ctx context.Context) error {
	r.heading.Lock()
	defer r.heading.Unlock()
	r.mu.Lock()
	stale, last := r.headStale, r.shelf.Head.At
	r.mu.Unlock()
	if !stale {
		return nil
	} else if r.fenced.Load() {
		return errFenced
	}
	if r.Repo.Paced() { // The store counts from when a write reached it, which may be long after it was sent.
		pause(ctx, min(headPause, headPause-time.Since(cmp.Or(r.headAnswered, last))))
		defer func() { r.headAnswered = time.Now() }()
	}
	r.mu.Lock()
	r.shelf.Head.At, r.shelf.Head.Beat, r.headStale = time.Now().UTC(), r.beat(), false
	head := r.shelf.Head
	r.mu.Unlock()
	var err error
	if !r.sealsHeads {
		err = repo.WriteNote(ctx, r.Repo, r.history, archive.Object{Kind: archive.KindHead}, head)
		if errors.Is(err, store.ErrTooOften) && pause(ctx, headPause) { // The last writer has just left.
			err = repo.WriteNote(ctx, r.Repo, r.history, archive.Object{Kind: archive.KindHead}, head)
		}
	}
	if r.sealsHeads || errors.Is(err, store.ErrRefused) {
		err = repo.WriteNote(ctx, r.Repo, r.history, archive.Object{Kind: archive.KindSealedHead, UnixMilli: max(head.At.UnixMilli(), last.UnixMilli()+1)}, head)
		r.sealsHeads = r.sealsHeads || err == nil
	}
	if err != nil {
		r.update(func() { r.headStale = true })
	}
	return err
}

func (r *Recorder) beat() time.Duration { return min(beatIntervals*r.Policy.Interval, archive.MaxBeat) }

// note records how an activity last went.
func (r *Recorder) note(what activity, reason member.BackupReason, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	r.update(func() {
		if err == nil {
			delete(r.problems, what)
			return
		}
		if r.problems[what].Reason != reason {
			r.Log.Error("backups are failing", "reason", reason, "error", err)
		}
		r.problems[what] = member.BackupProblem{Reason: reason, Message: err.Error()}
	})
}

// update makes a change under the lock, and publishes what follows from it.
func (r *Recorder) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	head := r.shelf.Head
	report := member.BackupReport{CurrentAt: r.currentAt, Label: head.Label, Gap: head.Gap, Verified: head.Verified, Fork: r.fork, EndedBy: r.endedBy, Locked: r.locked, HasCredentials: r.bequeathed}
	if chain, ok := r.shelf.Newest(); ok {
		report.Latest, report.Snapshot = chain.End(), chain.Snapshot.Point()
		if report.Latest.Revision < r.logged {
			report.Problem = member.BackupProblem{Reason: member.BackupLogBroken, Message: fmt.Sprintf("the log breaks off after revision %d, so a new snapshot is being taken", report.Latest.Revision)}
		}
	}
	for what := activities - 1; what >= 0; what-- {
		if problem, failing := r.problems[what]; failing {
			report.Problem = problem
		}
	}
	r.Publish(report)
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
