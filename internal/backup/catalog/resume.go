package catalog

import (
	"fmt"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// A writer takes up a history only where it has shown that its cluster has all that the store holds. Otherwise it
// begins a branch.

// For a watcher that is behind, etcd reads and decodes the whole backlog once for each OneBatch of revisions, under
// a lock that writes need. No pace of reading helps, so a large backlog is passed with a snapshot.
const (
	OneBatch        = 1000
	maxBacklog      = 50 * OneBatch
	maxBacklogBytes = 32 << 20
)

// Standing is what etcd says of itself: its revision, and the bytes that its database has in use.
type Standing struct{ Revision, InUse int64 }

// TooFarBehind judges the changes after a revision. It has two guesses at their size: how much the database has
// grown, which a compaction can hide, and what revisions have taken in the store, which is compressed.
func (s *Shelf) TooFarBehind(after int64, etcd Standing) bool {
	behind := etcd.Revision - after
	if after == 0 || behind <= OneBatch {
		return false
	}
	var bytes int64
	before := s.Head.InUse
	// With no size on record, a stored object's errs on the safe side. A head of format 1 has none, and its log is enough.
	if before == 0 && (len(s.Log) == 0 || s.Head.Began.IsZero() || s.Head.Beat != 0) {
		before = s.Last().Size
	}
	if stored := s.Last().Last; before > 0 && etcd.Revision > stored {
		bytes = (etcd.InUse - before) / (etcd.Revision - stored) * behind
	}
	if n := len(s.Log); n > 0 {
		last := s.Log[n-1]
		bytes = max(bytes, last.Size/(last.Last-last.First+1)*behind)
	}
	return behind > maxBacklog || min(bytes, etcd.InUse) > maxBacklogBytes
}

// BacklogGap describes the gap that a backlog leaves.
func BacklogGap(after int64, etcd Standing) string {
	return fmt.Sprintf("the log fell %d revisions behind after revision %d, which was too far to read without harm to etcd", etcd.Revision-after, after)
}

// CompactionGap describes the gap that a compaction leaves.
func CompactionGap(after int64) string {
	return fmt.Sprintf("the log fell behind compaction after revision %d", after)
}

// Parting is why a history cannot be carried on. The zero value says that it can.
type Parting struct {
	Descent member.Descent
	Why     string
	// Differs is set if the store was seen to hold something else, and not just left unproved.
	Differs bool
}

// Evidence is about the changes of a shelf's last revision. Each proof is zero if there is none to be had.
type Evidence struct {
	Live, Stored archive.Proof
	// JustCompacted is set if etcd has compacted at that very revision, which may have taken its deletes.
	JustCompacted bool
}

// Shelf returns the one that an epoch last wrote to, with its origin, or else an empty one for its first history.
func (c Catalog) Shelf(self archive.Self) (*Shelf, archive.Origin) {
	switch shelf := c.Current(self.History); {
	case shelf == nil:
		return &Shelf{History: self.History}, self.Origin
	case shelf.History == self.History:
		return shelf, self.Origin
	default:
		origin := shelf.Origin
		origin.Branch, _ = shelf.BranchOf(self.History)
		return shelf, origin
	}
}

// Screen settles what needs no evidence, which is costly to get where the store is far behind.
func (s *Shelf) Screen(self archive.Self, etcd Standing) (_ Parting, settled bool) {
	switch end := s.Last().Last; {
	case etcd.Revision < s.End():
		return Parting{member.Rollback, fmt.Sprintf("the cluster has gone back from revision %d to %d", s.End(), etcd.Revision), true}, true
	case s.TooFarBehind(end, etcd):
		return Parting{member.Gap, BacklogGap(end, etcd), false}, true
	default:
		return Parting{}, end <= max(1, self.Origin.First) // Every history of the epoch has its first revision.
	}
}

// Judge settles the rest.
func (s *Shelf) Judge(seen Evidence) Parting {
	switch end := s.Last().Last; {
	case seen.Live == archive.Proof{}:
		return Parting{member.Gap, CompactionGap(end), false}
	case seen.Stored == seen.Live:
		return Parting{}
	case seen.Stored == archive.Proof{}:
		return Parting{member.Gap, fmt.Sprintf("nothing in the store shows that revision %d is this cluster's", end), false}
	case seen.JustCompacted:
		return Parting{member.Gap, CompactionGap(end), true}
	default:
		return Parting{member.Rollback, fmt.Sprintf("the cluster's revision %d is not the one that was backed up", end), true}
	}
}

// BranchOff returns the empty branch that follows the shelf, and begins at a revision.
func (s *Shelf) BranchOff(self archive.Self, why Parting, revision int64) (*Shelf, archive.Origin) {
	branch := &Shelf{History: s.Branch(1), Head: archive.Head{Label: s.Head.Label, Tried: s.Head.Tried}}
	origin := archive.Origin{Origin: member.Origin{Descent: why.Descent, Parent: s.ID, First: revision}, Ends: self.Origin.Ends}
	if origin.Branch, _ = branch.BranchOf(self.History); why.Descent == member.Gap {
		origin.Left = s.End()
	}
	return branch, origin
}
