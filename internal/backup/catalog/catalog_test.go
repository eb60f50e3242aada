package catalog

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

var (
	own  = archive.HistoryOf("own", member.Epoch{})
	next = archive.HistoryOf("next", member.Epoch{Number: 1, Lineage: own.Lineage})
)

// In these tests, revision N is seen at second N.
func snapshot(revision int64) archive.Object {
	return archive.Object{Kind: archive.KindSnapshot, First: revision, Last: revision, UnixMilli: revision * 1000}
}

func piece(first, last int64) archive.Object {
	return archive.Object{Kind: archive.KindLog, First: first, Last: last, UnixMilli: last * 1000}
}

func (c *Catalog) with(history archive.History, objects ...archive.Object) *Shelf {
	shelf := c.Shelve(history)
	for _, object := range objects {
		shelf.Add(object)
	}
	return shelf
}

const lastRevision = 60

// anyShelf has gaps and overlaps.
func anyShelf(t *rapid.T) (Catalog, *Shelf) {
	var c Catalog
	shelf := c.Shelve(own)
	for _, revision := range rapid.SliceOfN(rapid.Int64Range(1, 50), 0, 5).Draw(t, "snapshots") {
		shelf.Add(snapshot(revision))
	}
	for _, first := range rapid.SliceOfN(rapid.Int64Range(1, 50), 0, 30).Draw(t, "pieces") {
		shelf.Add(piece(first, first+rapid.Int64Range(0, 8).Draw(t, "length")))
	}
	return c, shelf
}

// restorable is the definition, one revision at a time.
func restorable(s *Shelf, revision int64) bool {
	return revision > 0 && (slices.ContainsFunc(s.Snapshots, func(o archive.Object) bool { return o.Last == revision }) ||
		slices.ContainsFunc(s.Log, func(o archive.Object) bool { return o.First <= revision && revision <= o.Last }) && restorable(s, revision-1))
}

func TestChainsAndRangesMatchTheDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, shelf := anyShelf(t)
		for revision := int64(1); revision <= lastRevision; revision++ {
			chain, err := shelf.Chain(revision)
			listed := slices.ContainsFunc(shelf.Ranges(), func(r member.Range) bool { return r.From.Revision <= revision && revision <= r.To.Revision })
			if want := restorable(shelf, revision); listed != want || (err == nil) != want {
				t.Fatalf("revision %d: restorable %t, listed %t, chain %v", revision, want, listed, err)
			}
			at := chain.Snapshot.Last
			for _, piece := range chain.Log {
				if piece.First > at+1 || piece.Last <= at {
					t.Fatalf("revision %d: %v follows %d", revision, piece, at)
				}
				at = piece.Last
			}
		}
	})
}

func TestRetentionKeepsWhatItPromisesWhereverItStops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, shelf := anyShelf(t)
		policy := member.Backup{KeepFor: time.Duration(rapid.IntRange(1, 70).Draw(t, "age")) * time.Second, KeepSnapshots: rapid.IntRange(0, 3).Draw(t, "count")}
		before := Shelf{Snapshots: slices.Clone(shelf.Snapshots), Log: slices.Clone(shelf.Log)}
		for _, key := range c.Expired(archive.Self{History: own}, policy, time.Unix(lastRevision, 0)) {
			_, object, _ := archive.ParseKey(key)
			if shelf.Remove(object); len(shelf.Snapshots) == 0 {
				t.Fatal("the last snapshot was deleted")
			}
			promised := shelf.Snapshots[0].Last
			if policy.KeepSnapshots == 0 {
				promised = min(promised, lastRevision-int64(policy.KeepFor.Seconds()))
			}
			for revision := promised; revision <= lastRevision; revision++ {
				if restorable(&before, revision) && !restorable(shelf, revision) {
					t.Fatalf("deleting %s lost revision %d", key, revision)
				}
			}
		}
		if policy.KeepSnapshots > 0 && len(shelf.Snapshots) > policy.KeepSnapshots {
			t.Fatalf("%d snapshots are left", len(shelf.Snapshots))
		}
		if len(shelf.Snapshots) > 1 && shelf.Snapshots[1].Last <= lastRevision-int64(policy.KeepFor.Seconds()) {
			t.Fatalf("%v has expired, and is left", shelf.Snapshots[0])
		}
	})
}

func TestRetentionOfEpochsAndAfterAFailedVerification(t *testing.T) {
	var c Catalog
	c.with(own, snapshot(1), piece(2, 5))
	c.with(archive.HistoryOf("stranger", member.Epoch{}), snapshot(1))
	shelf := c.with(next, snapshot(100), snapshot(110))
	shelf.Head.Began = time.Unix(100, 0)
	c.Find(own).Add(archive.Object{Kind: archive.KindHead})
	self := archive.Self{History: next, Origin: archive.Origin{Ends: []member.HistoryID{own.ID}}}
	expired := func(now int64, count int) int {
		return len(c.Expired(self, member.Backup{KeepFor: 50 * time.Second, KeepSnapshots: count}, time.Unix(now, 0)))
	}
	if young, counted, old := expired(120, 0), expired(120, 1), expired(151, 0); young != 0 || counted != 1 || old != 3 {
		t.Errorf("expired: %d while the epoch is young, %d by count, %d once it is old", young, counted, old)
	}
	if shelf.Head.Verified.Error = "damaged"; expired(1000, 1) != 0 {
		t.Error("something expired after a failed verification")
	}
}

func TestLocate(t *testing.T) {
	var c Catalog
	c.with(own, snapshot(10), piece(11, 20), piece(31, 40), snapshot(35))
	latest := c.with(next, snapshot(100), piece(101, 110))
	latest.Head.Log = next.Key(piece(111, 115))
	for _, test := range []struct {
		name     string
		point    member.Point
		revision int64
		within   bool
		refusal  string
	}{
		{"a lost end", member.Point{}, 115, false, latest.Head.Log + " is missing"},
		{"an earlier epoch", member.Point{Revision: 15}, 15, false, ""},
		{"a gap", member.Point{Revision: 25}, 25, false, own.LogPrefix(21) + "* is missing: the log lacks revisions 21 to 30"},
		{"between epochs", member.Point{Revision: 70}, 0, false, "no backup has revision 70"},
		{"a time inside a piece", member.Point{Time: time.Unix(15, 0)}, 10, true, ""},
		{"a time in a gap", member.Point{Time: time.Unix(25, 0)}, 21, false, "lacks revisions 21 to 30"},
		{"a time between epochs", member.Point{Time: time.Unix(70, 0)}, 40, false, ""},
		{"too early", member.Point{Time: time.Unix(5, 0)}, 0, false, "no backup is as early as"},
	} {
		target, err := c.Locate(test.point)
		if err == nil {
			_, err = target.Chain(target.Revision)
		}
		if target.Revision != test.revision || (target.Within != nil) != test.within || (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s: revision %d, within %v, %v", test.name, target.Revision, target.Within, err)
		}
	}
}
