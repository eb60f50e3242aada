package follower

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/core/member"
)

const (
	// piecesAtOnce bounds one step, between two of which requests are heard.
	piecesAtOnce = 32
	// A copy that cannot be made is tried less and less often, since each attempt may read a whole snapshot.
	firstRebuildPause, lastRebuildPause = 2 * time.Second, 5 * time.Minute
)

// builder makes a new copy beside the old, which goes on following meanwhile.
type builder struct {
	// making is zero while it is idle.
	making catalog.Copy
	// renews is set if the old copy is sound, and is given up only for one that has come as far.
	renews bool
	stop   context.CancelFunc
	done   chan built

	failure error
	pause   time.Duration
	retryAt time.Time
	// owed is set if the present copy is at fault, and must be replaced whatever the stores say.
	owed bool
}

type built struct {
	replica *rebuild.Replica
	err     error
}

func (b *builder) busy() bool { return b.done != nil }

func (b *builder) abandon() {
	if b.busy() {
		b.stop()
		if result := <-b.done; result.err == nil {
			result.replica.Close()
		}
		b.done, b.making = nil, catalog.Copy{}
	}
}

func (f *Follower) draft() string { return filepath.Join(f.Scratch, "next") }

func (f *Follower) build(ctx context.Context, next catalog.Copy, construct func(context.Context) (*rebuild.Replica, error)) {
	b := &f.builder
	if b.busy() && b.making.Epoch == next.Epoch || time.Now().Before(b.retryAt) {
		return
	}
	b.abandon()
	ctx, stop := context.WithCancel(ctx)
	done := make(chan built, 1)
	b.making, b.stop, b.done = next, stop, done
	go func() {
		defer stop()
		replica, err := construct(ctx)
		done <- built{replica, err}
		signal(f.news)
	}()
}

// adoptBuilt gives the old copy up only for one that is whole, and on the disk.
func (f *Follower) adoptBuilt(offers []offer) {
	b := &f.builder
	var result built
	select {
	case result = <-b.done:
	default:
		return
	}
	next := b.making
	if b.done, b.making = nil, (catalog.Copy{}); result.err == nil {
		result.replica.Notes = rebuild.Notes{Copy: next, Secrets: f.heir.secrets}
		if b.renews && f.replica != nil {
			result.err = catchUp(result.replica, offers, f.replica.Revision())
		}
		if result.err == nil {
			result.err = result.replica.Keep(f.Path)
		}
		if result.err != nil {
			result.replica.Close()
		}
	}
	if result.err != nil {
		f.Log.Error("the copy could not be made", "error", result.err)
		b.pause = min(max(2*b.pause, firstRebuildPause), lastRebuildPause)
		b.failure, b.retryAt, _ = result.err, time.Now().Add(b.pause), os.RemoveAll(f.draft())
		return
	}
	if f.replica != nil && f.replica.Notes.Copy.Epoch == next.Epoch && !b.owed {
		result.replica.Notes.Proven = f.replica.Notes.Proven
	}
	f.closeReplica()
	f.replica, f.builder, f.proof = result.replica, builder{}, proof{blamed: f.proof.blamed}
	f.Log.Info("a copy was made", "history", next.Epoch.String(), "revision", f.replica.Revision())
	debug.FreeOSMemory()
}

func catchUp(replica *rebuild.Replica, offers []offer, revision int64) error {
	for _, from := range offers {
		if move, err := from.lead.Move(replica.Notes.Copy, member.Point{Revision: revision}, false); err == nil && replica.Revision() < revision {
			if err := replica.Follow(from.reads, from.Repo, move.Log, revision); err != nil {
				return err
			}
		}
	}
	if replica.Revision() < revision {
		return fmt.Errorf("no store brings a new copy as far as the old one's revision %d", revision)
	}
	return nil
}

func (f *Follower) closeReplica() {
	if f.replica != nil {
		f.replica.Close()
		f.replica = nil
	}
}

// reopen takes the copy back to its last commit.
func (f *Follower) reopen() {
	f.closeReplica()
	if _, err := os.Stat(f.Path); err != nil {
		return
	}
	var err error
	if f.replica, err = rebuild.OpenReplica(f.Path); err != nil {
		f.Log.Warn("the copy on the disk is of no use, and is made again", "error", err)
		return
	}
	if f.heir.secrets.Token == "" {
		f.heir.secrets = f.replica.Notes.Secrets
	}
	if why := f.replica.Notes.Differs; why != "" {
		f.proof.differs, f.builder.owed = errors.New(why), true
	}
}

// advance takes one step of a move, and reports whether there was none left to take. renew is whether a change of
// users or of the version is worth a new copy.
func (f *Follower) advance(ctx context.Context, from sight, move catalog.Move, renew bool) (there bool, err error) {
	if move.Revision == 0 {
		return true, nil
	}
	if f.builder.owed && move.Revision < f.copy().Point.Revision && !move.Anew {
		return false, fmt.Errorf("the copy must be made again, and %s has less than it, up to revision %d", from.Name, move.Revision)
	} else if f.builder.owed {
		move.Anew, move.Log, move.Renews = true, catalog.Chain{}, false
	}
	if f.proof.expect(move); move.Anew && (renew || !move.Renews) {
		horizon := f.proof.horizon(move)
		f.build(ctx, move.Next, func(ctx context.Context) (*rebuild.Replica, error) {
			return rebuild.NewReplica(ctx, from.Repo, move.Whole, move.Revision, horizon, f.draft())
		})
		if f.builder.renews = move.Renews; !move.Renews && !f.builder.owed { // The log may have been listed in part.
			from.steer(func() { from.doubted = f.copy().Epoch == move.Next.Epoch })
		}
		err = f.builder.failure
	} else {
		there, f.builder.failure = true, nil
	}
	if f.replica == nil || f.copy().Epoch != move.Next.Epoch || f.builder.owed {
		return false, err
	}
	if log := move.Log; len(log.Log) > 0 {
		log.Log, there = log.Log[:min(len(log.Log), piecesAtOnce)], false
		if unread := f.replica.Follow(from.reads, from.Repo, log, move.Revision); unread != nil {
			return false, f.blame(from, unread)
		}
		signal(f.news)
	}
	if upkeep := f.tend(move); upkeep != nil {
		return false, f.blame(from, upkeep)
	}
	return there, err
}

// blame has the copy made again unless the store is at fault.
func (f *Follower) blame(from sight, err error) error {
	if errors.Is(err, rebuild.ErrBroken) {
		f.Log.Error("the copy is made again", "error", err)
		f.reopen()
		f.builder.owed, f.builder.failure = true, err
	} else if errors.Is(err, fs.ErrNotExist) { // Retention may have deleted it since the listing.
		from.steer(func() { from.doubted = true })
	}
	return err
}

// proof is how the copy compares with the hashes that the primary records.
type proof struct {
	// next is the oldest hash that has not been compared, and last the revision of the one before.
	next archive.Hash
	last int64
	of   archive.History
	// differs is why the last one did not match. blamed is the hash for which a new copy has been made already.
	differs error
	blamed  archive.Hash
}

func (p *proof) expect(move catalog.Move) {
	if p.of != move.Next.Epoch {
		p.next, p.last, p.of = archive.Hash{}, 0, move.Next.Epoch
	}
	if p.next.Revision == 0 && move.Head.Hash.Revision > p.last {
		p.next = move.Head.Hash
	}
}

// horizon is how far the copy may drop its history: as far as the primary has, unless a hash needs more.
func (p *proof) horizon(move catalog.Move) int64 {
	if p.next.Revision != 0 {
		return min(move.Head.Compacted, p.next.Compacted)
	}
	return move.Head.Compacted
}

// tend compares the copy with a hash that it has reached, and then compacts it.
func (f *Follower) tend(move catalog.Move) (err error) {
	r, p := f.replica, &f.proof
	if hash := p.next; hash.Revision != 0 && hash.Revision <= r.Revision() && !f.target.underWay() {
		if p.next, p.last = (archive.Hash{}), hash.Revision; r.CanCompare(hash) && hash.Revision > r.Notes.Proven.Revision {
			err = f.compare(hash)
		}
	}
	if horizon := min(p.horizon(move), r.Revision()); err == nil && horizon > r.Compacted() && !f.target.underWay() && !f.builder.owed {
		err = r.Compact(horizon)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", rebuild.ErrBroken, err)
	}
	return nil
}

// compare keeps its verdict with the copy, so that a restart does not take a bad one for sound.
func (f *Follower) compare(hash archive.Hash) error {
	r, p := f.replica, &f.proof
	if p.differs = r.Compare(hash); p.differs == nil {
		r.Notes.Proven, r.Notes.Differs = member.Point{Revision: hash.Revision, Time: time.Now().UTC()}, ""
	} else if r.Notes.Differs = p.differs.Error(); p.blamed != hash { // If a new copy differs too, the fault is in the backups.
		f.Log.Error("the copy is made again", "error", p.differs)
		p.blamed, f.builder.owed = hash, true
	}
	return r.Commit()
}
