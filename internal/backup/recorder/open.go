package recorder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
)

// open finds the history to write to. It takes up the log only where it has shown that the cluster has all that the
// store holds, and otherwise begins a branch. With no chain, it begins at the present.
func (r *Recorder) open(ctx context.Context) error {
	if err := r.checkFence(ctx); err != nil {
		return err
	}
	found, err := r.load(ctx)
	if err != nil {
		return err
	}
	earlier, _ := r.status(ctx) // The next call reports a failure.
	status, err := r.currentStatus(ctx)
	if r.note(watching, member.BackupLogBroken, err); err != nil {
		return err
	}
	shelf, origin := found.Shelf(r.self)
	if parting, err := r.prove(ctx, shelf, standing(status)); err != nil {
		r.note(watching, member.BackupLogBroken, err)
		return err
	} else if parting.Differs || parting.Descent != "" && !r.BesideOlder {
		shelf, origin = shelf.BranchOff(r.self, parting, status.Header.Revision)
		shelf.Head.Gap = wentOn(parting.Why)
		r.Log.Warn(shelf.Head.Gap, "branch", shelf.String())
	}
	if !shelf.Has(archive.KindOrigin) {
		if err := r.introduce(ctx, found.Catalog, shelf.History, origin); err != nil {
			r.note(listing, member.BackupStoreFailing, err)
			return err
		}
	}
	if mark := &shelf.Head.Mark; mark.Index == 0 || mark.Index > status.RaftIndex || mark.Revision > status.Header.Revision {
		*mark = markAt(earlier.GetRaftAppliedIndex(), status)
	}
	r.authors.applied = status.RaftAppliedIndex
	r.authors.begin(shelf.Head.Mark)
	r.update(func() {
		r.history, r.origin, r.shelf, r.headStale = shelf.History, origin, shelf, true
		if shelf.Head.Began.IsZero() {
			shelf.Head.Began = time.Now().UTC()
		}
		r.logged, shelf.Head.Demoted = status.Header.Revision, false
		if chain, ok := shelf.Newest(); ok {
			r.logged = chain.End().Revision
		}
	})
	return nil
}

// currentStatus follows a linearizable read, so that a member which is only behind is not taken for rolled back.
func (r *Recorder) currentStatus(ctx context.Context) (*pb.StatusResponse, error) {
	if err := r.read(ctx, 0); err != nil {
		return nil, fmt.Errorf("ask etcd for its revision: %w", err)
	}
	return r.status(ctx)
}

func (r *Recorder) read(ctx context.Context, revision int64) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	_, err := pb.NewKVClient(r.Etcd).Range(ctx, &pb.RangeRequest{Key: []byte{0}, CountOnly: true, Revision: revision})
	return rpctypes.Error(err)
}

// prove compares the changes of the store's last revision with the cluster's.
func (r *Recorder) prove(ctx context.Context, shelf *catalog.Shelf, etcd catalog.Standing) (_ catalog.Parting, err error) {
	if parting, settled := shelf.Screen(r.self, etcd); settled {
		return parting, nil
	}
	var seen catalog.Evidence
	last := shelf.Last()
	if seen.Live, err = r.liveProof(ctx, last.Last); errors.Is(err, errCompacted) {
		return shelf.Judge(catalog.Evidence{}), nil
	} else if err != nil {
		return catalog.Parting{}, err
	}
	if seen.Stored, err = r.storedProof(ctx, shelf, last); err != nil {
		return catalog.Parting{}, err
	} else if seen.Stored.Revision == 0 && !r.doubted { // The last writer may be between its last piece and its head.
		r.doubted = true
		return catalog.Parting{}, errors.New("the head does not yet tell of the last piece of log")
	}
	if err = r.read(ctx, last.Last-1); errors.Is(err, rpctypes.ErrCompacted) {
		seen.JustCompacted, err = true, nil
	}
	return shelf.Judge(seen), err
}

// liveProof reads one revision's changes from etcd's history.
func (r *Recorder) liveProof(ctx context.Context, revision int64) (archive.Proof, error) {
	bounded, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	var events []*mvccpb.Event
	watch, err := watchAfter(bounded, r.Etcd, revision-1)
	if err == nil {
		events, err = watch.next()
	}
	if err != nil && bounded.Err() != nil && errors.Is(r.read(ctx, revision-1), rpctypes.ErrCompacted) {
		err = errCompacted // The watch had nothing to tell.
	}
	var changes archive.Changes
	for _, event := range slices.DeleteFunc(events, func(event *mvccpb.Event) bool { return event.Kv.ModRevision != revision }) {
		err = errors.Join(err, changes.Add(event, 0))
	}
	return changes.Proof(r.Token), err
}

// storedProof is zero if there is none. A head of format 1 has none, so the last piece of log is read if there is a key.
func (r *Recorder) storedProof(ctx context.Context, shelf *catalog.Shelf, last archive.Object) (archive.Proof, error) {
	if proof := shelf.Head.Proof; proof.Revision == last.Last {
		return proof, nil
	} else if last.Kind != archive.KindLog {
		return archive.Proof{}, nil
	}
	var records []byte
	err := r.Repo.Read(ctx, shelf.Key(last), func(content io.Reader) error {
		return archive.ReadRecords(content, func(record archive.Record) error {
			if records = record.Append(records); record.Tag == archive.TagRevision {
				records = records[:0]
			}
			return nil
		})
	})
	if _, unusable := errors.AsType[*repo.Fault](err); unusable {
		return archive.Proof{}, nil
	}
	return archive.ProofOf(r.Token, last.Last, records), err
}

// introduce writes what a history begins with. The origin comes last, since it shows that the rest is there.
func (r *Recorder) introduce(ctx context.Context, found catalog.Catalog, history archive.History, origin archive.Origin) error {
	if err := r.fenceEnded(ctx, found); err != nil {
		return err
	}
	return repo.WriteNote(ctx, r.Repo, history, archive.Object{Kind: archive.KindOrigin}, origin)
}

// fenceEnded also follows later listings, since an earlier epoch may reach the store only after this one has.
func (r *Recorder) fenceEnded(ctx context.Context, found catalog.Catalog) error {
	for _, ended := range found.Ended(r.self) {
		if err := r.Repo.Fence(ctx, r.Token, r.Epoch, ended); err != nil {
			return err
		}
	}
	return nil
}

var errFenced = errors.New("the epoch has ended")

// checkFence comes before each write. Once it has found a fence, the recorder writes nothing more.
func (r *Recorder) checkFence(ctx context.Context) error {
	if r.fenced.Load() {
		return errFenced
	}
	by, err := r.Repo.EndedBy(ctx, r.Token, r.Epoch)
	if r.fenced.Load() { // watchFence has found it meanwhile.
		return errFenced
	} else if r.note(fencing, member.BackupStoreFailing, err); by == 0 {
		return err
	}
	return r.obeyFence(by)
}

// watchFence bounds how long a cluster serves beside its successor, whatever the interval, and whatever write hangs.
func (r *Recorder) watchFence(ctx context.Context) {
	for pause(ctx, fencePoll) && !r.fenced.Load() {
		brief, cancel := context.WithTimeout(ctx, callLimit)
		if by, _ := r.Repo.EndedBy(brief, r.Token, r.Epoch); by != 0 { // The next write reports a store that fails.
			_ = r.obeyFence(by)
		}
		cancel()
	}
}

func (r *Recorder) obeyFence(by int64) error {
	r.fenced.Store(true)
	r.update(func() { r.endedBy = by })
	r.note(fencing, member.BackupFenced, fmt.Errorf("epoch %d has taken this one's place, so nothing more is written", by))
	return errFenced
}

// awaitLaterBranch returns if a second writer has begun one. Restores then read that, so this one must move there.
func (r *Recorder) awaitLaterBranch(ctx context.Context) {
	for pause(ctx, r.beat()) {
		if r.Repo.Has(ctx, r.history.Branch(1).Key(archive.Object{Kind: archive.KindOrigin})) {
			return
		}
	}
}
