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

// Expired lists the keys that the writer of a history may delete. Stopping anywhere in the list leaves
// every remaining snapshot with all the log that it had.
func (c Catalog) Expired(own archive.History, policy member.Backup, now time.Time) []string {
	shelf := c.Find(own)
	// After a failed verification, an older snapshot may be the last good one.
	if shelf == nil || len(shelf.Snapshots) == 0 || shelf.Complete() != nil || shelf.Head.Verified.Error != "" {
		return nil
	}
	cutoff := now.Add(-policy.KeepFor)
	var keys []string
	if began := shelf.Head.Began; !began.IsZero() && began.Before(cutoff) {
		for _, earlier := range c {
			if earlier.Lineage == own.Lineage && earlier.Epoch < own.Epoch && !earlier.writtenSince(cutoff) {
				keys = append(keys, earlier.keys(slices.Concat(earlier.Snapshots, earlier.Log, []archive.Object{{Kind: archive.KindHead}}))...)
			}
		}
	}
	return append(keys, shelf.keys(shelf.expired(cutoff, policy.KeepSnapshots))...)
}

// expired keeps the last snapshot from before the cutoff, which every point since then may rest on.
func (s *Shelf) expired(cutoff time.Time, count int) []archive.Object {
	oldest := 0
	for i, snapshot := range s.Snapshots {
		if snapshot.UnixMilli <= cutoff.UnixMilli() {
			oldest = i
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
	return expired
}

func (s *Shelf) writtenSince(cutoff time.Time) bool {
	recent := func(object archive.Object) bool { return object.UnixMilli > cutoff.UnixMilli() }
	return slices.ContainsFunc(s.Snapshots, recent) || slices.ContainsFunc(s.Log, recent)
}

func (s *Shelf) keys(objects []archive.Object) []string {
	keys := make([]string, len(objects))
	for i, object := range objects {
		keys[i] = s.Key(object)
	}
	return keys
}
