package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

const unlimited = math.MaxInt64

// ErrEmpty is the error for a place with no backups.
var ErrEmpty = errors.New("it holds no backups")

// Chain is a snapshot and the log that follows it with no gap.
type Chain struct {
	archive.History
	Snapshot archive.Object
	Log      []archive.Object
}

// End is the last point that the chain holds.
func (c Chain) End() member.Point {
	if len(c.Log) == 0 {
		return c.Snapshot.Point()
	}
	return c.Log[len(c.Log)-1].Point()
}

// LogBytes is the stored size of the chain's log.
func (c Chain) LogBytes() int64 {
	var size int64
	for _, piece := range c.Log {
		size += piece.Size
	}
	return size
}

func (s *Shelf) follow(snapshot archive.Object, until int64) Chain {
	chain, at := Chain{History: s.History, Snapshot: snapshot}, snapshot.Last
	for _, piece := range s.Log {
		if at >= until || piece.First > at+1 {
			break
		}
		if piece.Last > at {
			chain.Log, at = append(chain.Log, piece), piece.Last
		}
	}
	return chain
}

// Pieces returns the shelf's whole log, less the pieces that add nothing. There may be gaps between them.
func (s *Shelf) Pieces() (pieces []archive.Object) {
	at, end := int64(0), s.End()
	for _, piece := range s.Log {
		if piece.Last > at && piece.First <= end {
			pieces, at = append(pieces, piece), piece.Last
		}
	}
	return pieces
}

// Toward returns the chain that comes closest to a revision. It reports false if no snapshot is early enough.
func (s *Shelf) Toward(revision int64) (Chain, bool) {
	for _, snapshot := range slices.Backward(s.Snapshots) {
		if snapshot.Last <= revision {
			return s.follow(snapshot, revision), true
		}
	}
	return Chain{}, false
}

// Newest returns the chain from the newest snapshot.
func (s *Shelf) Newest() (Chain, bool) { return s.Toward(unlimited) }

// Chain returns what restores a revision, or names what is missing.
func (s *Shelf) Chain(revision int64) (Chain, error) {
	chain, found := s.Toward(revision)
	if found && chain.End().Revision >= revision {
		return chain, nil
	}
	if err := s.missingSnapshot(revision); err != nil {
		return Chain{}, err
	}
	if !found {
		return Chain{}, fmt.Errorf("%ssnapshots/ has no snapshot at or before revision %d", s.Dir(), revision)
	}
	first, last := chain.End().Revision+1, s.End()
	if i := slices.IndexFunc(s.Log, func(piece archive.Object) bool { return piece.First > first }); i >= 0 {
		last = s.Log[i].First - 1
	}
	name := s.LogPrefix(first) + "*"
	if _, named, ok := archive.ParseKey(s.Head.Log); ok && named.First == first {
		name = s.Head.Log
	}
	return Chain{}, fmt.Errorf("%s is missing: the log lacks revisions %d to %d", name, first, last)
}

// missingSnapshot names the snapshot that the head knows of, if it has gone and would serve the revision.
func (s *Shelf) missingSnapshot(revision int64) error {
	_, named, ok := archive.ParseKey(s.Head.Snapshot)
	if ok && named.Last <= revision && (len(s.Snapshots) == 0 || order(s.Snapshots[len(s.Snapshots)-1], named) < 0) {
		return fmt.Errorf("%s is missing", s.Head.Snapshot)
	}
	return nil
}

// Complete says why the shelf's last point cannot be trusted to be the last that was written.
func (s *Shelf) Complete() error {
	if s.HeadError != nil {
		return s.HeadError
	}
	return s.missingSnapshot(unlimited)
}

// Target is a revision to restore. If Within is set, the revision is only a lower bound: that piece of
// log begins before the time that was asked for, and ends after it.
type Target struct {
	*Shelf
	Revision int64
	Within   *archive.Object
}

// Locate finds the history and the revision of a point on a line.
func (c Catalog) Locate(point member.Point) (Target, error) {
	// Two recoveries on two sides of a partition may have begun at the same revision. A switchover's first is its parent's last.
	shared := func(s *Shelf) bool { return s.Origin.Seamless() && s.Origin.First == point.Revision }
	if have := c.only(func(s *Shelf) bool { return point.Revision != 0 && s.spans(point.Revision) && !shared(s) }); len(have) > 1 && (have[0].first() != have[len(have)-1].first() || have[len(have)-1].Origin.Descent != member.Gap) {
		return Target{}, have.compete()
	}
	for _, shelf := range slices.Backward(c) {
		switch {
		case shelf.End() == 0:
		case point.Revision != 0:
			if shelf.spans(point.Revision) {
				return Target{Shelf: shelf, Revision: point.Revision}, nil
			}
		case point.Time.IsZero():
			return Target{Shelf: shelf, Revision: shelf.End()}, nil
		default:
			if target, ok := shelf.at(point.Time); ok {
				return target.within(shelf.until), nil
			}
		}
	}
	switch {
	case c.Highest() == 0:
		return Target{}, ErrEmpty
	case point.Revision != 0:
		return Target{}, fmt.Errorf("no backup has revision %d; `quorate backup list` shows what there is", point.Revision)
	}
	return Target{}, fmt.Errorf("no backup is as early as %s; `quorate backup list` shows what there is", point.Time.UTC().Format(time.RFC3339))
}

func (t Target) within(until int64) Target {
	if until != 0 && t.Revision >= until {
		t.Revision, t.Within = until, nil
	}
	return t
}

func (s *Shelf) spans(revision int64) bool {
	begun := len(s.Snapshots) > 0 && s.Snapshots[0].Last <= revision || len(s.Log) > 0 && s.Log[0].First <= revision
	return begun && revision <= s.End()
}

func (s *Shelf) at(when time.Time) (Target, bool) {
	target := Target{Shelf: s}
	for _, object := range slices.Concat(s.Snapshots, s.Log) {
		if object.UnixMilli <= when.UnixMilli() {
			target.Revision = max(target.Revision, object.Last)
		}
	}
	if target.Revision == 0 {
		return Target{}, false
	}
	i := slices.IndexFunc(s.Log, func(piece archive.Object) bool { return piece.Last > target.Revision })
	later := slices.IndexFunc(s.Snapshots, func(snapshot archive.Object) bool { return snapshot.Last > target.Revision })
	switch {
	case i >= 0 && s.Log[i].First <= target.Revision+1:
		target.Within = &s.Log[i]
	case i >= 0 || later >= 0 || s.End() > target.Revision:
		// The time falls in a hole, so nothing says which revision it had. Chain names what is missing.
		target.Revision++
		if later >= 0 && s.Snapshots[later].Last == target.Revision {
			target.Revision--
		}
	}
	return target, true
}

// Closest returns the chain that comes closest to a revision of a shelf, in an earlier history of the line if need
// be, and its last point on that line.
func (c Catalog) Closest(shelf *Shelf, revision int64) (Chain, member.Point, bool) {
	for _, candidate := range slices.Backward(c[:slices.Index(c, shelf)+1]) {
		until := min(revision, cmp.Or(candidate.until, unlimited))
		if chain, found := candidate.Toward(until); found {
			return chain, member.Point{Revision: min(chain.End().Revision, until), Time: chain.End().Time}, true
		}
	}
	return Chain{}, member.Point{}, false
}
