package catalog

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// A log this long is replaced by a snapshot, which bounds the time that a restore takes.
const (
	maxLogPieces    = 5000
	maxLogRevisions = 2_000_000
	minLogBytes     = 64 << 20
)

// Long reports whether the chain's log calls for a new snapshot.
func (c Chain) Long() bool {
	return len(c.Log) >= maxLogPieces || c.End().Revision-c.Snapshot.Last >= maxLogRevisions || c.LogBytes() >= max(minLogBytes, c.Snapshot.Size)
}

// Expired lists the keys that an epoch's writer may delete: its own, those of the epochs that it has ended, and
// those that a person has released. Stopping anywhere in the list leaves every remaining snapshot with all the
// log that it had.
func (c Catalog) Expired(self archive.Self, policy member.Backup, now time.Time) []string {
	shelf := c.Current(self.History)
	// After a failed verification, an older snapshot may be the last good one.
	if shelf == nil || len(shelf.Snapshots) == 0 || shelf.Complete() != nil || shelf.Head.Verified.Error != "" {
		return nil
	}
	// The writer's clock may have jumped ahead, and the store has one of its own.
	if !shelf.HeadStored.IsZero() && shelf.HeadStored.Add(shelf.Head.Beat).Before(now) {
		now = shelf.HeadStored.Add(shelf.Head.Beat)
	}
	cutoff := now.Add(-policy.KeepFor)
	var keys []string
	if began := shelf.Head.Began; !began.IsZero() && began.Before(cutoff) {
		for _, other := range c {
			// What format 1 leaves unsaid is no ground for deleting.
			replaced := other.first() == self.History || slices.Contains(self.Origin.Ends, other.first().ID) || self.Origin.Descent != "" && c.ends(self, other.first())
			kept := !other.Released && (!replaced || !slices.Contains(c.undisputed(other.first()), other))
			if other != shelf && !kept && (Catalog{other}).lastSign().Before(cutoff) {
				keys = append(keys, other.keys(slices.Concat(other.Snapshots, other.Log, other.dispensable()))...)
			}
		}
	}
	return append(keys, shelf.keys(shelf.expired(cutoff, policy.KeepSnapshots))...)
}

// dispensable leaves out an origin that still says something: that a request is spent, that a lineage is a copy,
// or that the branch before was disowned.
func (s *Shelf) dispensable() []archive.Object {
	return slices.DeleteFunc(slices.Clone(s.Others), func(object archive.Object) bool {
		return object.Kind == archive.KindOrigin && (s.Origin.Request != "" || s.Origin.Descent == member.Copy || s.Origin.Descent == member.Rollback)
	})
}

// expired keeps the last snapshot from before the cutoff, which every point since then may rest on.
func (s *Shelf) expired(cutoff time.Time, count int) []archive.Object {
	oldest := 0
	for i, snapshot := range s.Snapshots {
		if snapshot.UnixMilli <= cutoff.UnixMilli() {
			oldest = i
		} else if s.credible(snapshot.UnixMilli) == snapshot.UnixMilli {
			break // A later one with an earlier date is from a clock that had jumped back.
		}
	}
	if count > 0 {
		oldest = max(oldest, len(s.Snapshots)-count)
	}
	expired := slices.Clone(s.Snapshots[:oldest])
	for _, piece := range s.Log {
		if piece.Last <= s.Snapshots[oldest].Last {
			expired = append(expired, piece)
		}
	}
	for _, object := range s.Others { // Only heads and secrets come in more than one.
		if newest, _ := s.NewestOf(object.Kind); object != newest && object.UnixMilli < cutoff.UnixMilli() {
			expired = append(expired, object)
		}
	}
	return expired
}

func (s *Shelf) keys(objects []archive.Object) []string {
	keys := make([]string, len(objects))
	for i, object := range objects {
		keys[i] = s.Key(object)
	}
	return keys
}
