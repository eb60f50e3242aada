// Package catalog decides, from a store's listing, what can be restored and what can be deleted.
// It does no I/O and reads no clock.
package catalog

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// Catalog is all that one place holds, the earliest epoch first.
type Catalog []*Shelf

// Shelf is the objects of one history, in the order of their revisions. Pieces of log may overlap,
// since two members may both write for a moment.
type Shelf struct {
	archive.History
	Snapshots, Log []archive.Object
	Head           archive.Head
	// HeadError is why a head that exists could not be read.
	HeadError error
	// HeadStored is when the store took the head, by its own clock. Beating is set if that was within two beats.
	HeadStored time.Time
	Beating    bool
	Origin     archive.Origin
	Released   bool
	// Others are the objects that hold no revision.
	Others []archive.Object
	// until cuts the shelf short, where a line has left it.
	until int64
}

// Find returns the shelf of a history, or nil.
func (c Catalog) Find(history archive.History) *Shelf {
	if i := slices.IndexFunc(c, func(s *Shelf) bool { return s.History == history }); i >= 0 {
		return c[i]
	}
	return nil
}

// Shelve returns the shelf of a history, which it adds if need be.
func (c *Catalog) Shelve(history archive.History) *Shelf {
	shelf := c.Find(history)
	if shelf == nil {
		shelf = &Shelf{History: history}
		*c = append(*c, shelf)
		slices.SortFunc(*c, func(a, b *Shelf) int { return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Dir(), b.Dir())) })
	}
	return shelf
}

// Stranger returns a shelf that shows the place to be another cluster's, or nil. One that has written there, or
// was founded beside it by a person's wish, goes on writing.
func (c Catalog) Stranger(self archive.Self) *Shelf {
	welcome := self.Origin.Request != "" || c.byID(self.Origin.Parent) != nil
	if len(c) == 0 || welcome || slices.ContainsFunc(c, func(s *Shelf) bool { return s.Lineage == self.Lineage }) {
		return nil
	}
	return c[0]
}

// Highest is the highest revision that the place has any trace of.
func (c Catalog) Highest() int64 {
	var highest int64
	for _, shelf := range c {
		highest = max(highest, shelf.End())
	}
	return highest
}

// LastEpoch is the highest number of a lineage's epochs.
func (c Catalog) LastEpoch(lineage string) (last int64) {
	for _, shelf := range c {
		if shelf.Lineage == lineage {
			last = max(last, shelf.Epoch)
		}
	}
	return last
}

// Ranges lists what can be restored, the earliest first.
func (c Catalog) Ranges() []member.Range {
	var ranges []member.Range
	for _, shelf := range c {
		ranges = append(ranges, shelf.Ranges()...)
	}
	return ranges
}

func (s *Shelf) list(kind archive.Kind) *[]archive.Object {
	switch kind {
	case archive.KindSnapshot:
		return &s.Snapshots
	case archive.KindLog:
		return &s.Log
	default:
		return &s.Others
	}
}

// Has reports whether the listing had an object of a kind that holds no revision.
func (s *Shelf) Has(kind archive.Kind) bool {
	return slices.ContainsFunc(s.Others, func(object archive.Object) bool { return object.Kind == kind })
}

// NewestOf returns the last object of a kind that holds no revision.
func (s *Shelf) NewestOf(kind archive.Kind) (archive.Object, bool) {
	for _, object := range slices.Backward(s.Others) {
		if object.Kind == kind {
			return object, true
		}
	}
	return archive.Object{}, false
}

// Secrets returns the key of the newest secrets in each of a lineage's histories, the oldest first.
func (c Catalog) Secrets(lineage string) (keys []string) {
	written := func(s *Shelf) int64 { object, _ := s.NewestOf(archive.KindSecrets); return object.UnixMilli }
	have := c.only(func(s *Shelf) bool { return s.Lineage == lineage && s.Has(archive.KindSecrets) })
	slices.SortStableFunc(have, func(a, b *Shelf) int {
		return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(written(a), written(b)))
	})
	for _, shelf := range have {
		object, _ := shelf.NewestOf(archive.KindSecrets)
		keys = append(keys, shelf.Key(object))
	}
	return keys
}

func order(a, b archive.Object) int {
	return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Last, b.Last), cmp.Compare(a.UnixMilli, b.UnixMilli), cmp.Compare(a.Kind, b.Kind))
}

// Add puts an object in its place.
func (s *Shelf) Add(object archive.Object) {
	list := s.list(object.Kind)
	if i, found := slices.BinarySearchFunc(*list, object, order); !found {
		*list = slices.Insert(*list, i, object)
	}
}

// Remove takes an object off the shelf.
func (s *Shelf) Remove(object archive.Object) {
	list := s.list(object.Kind)
	if i, found := slices.BinarySearchFunc(*list, object, order); found {
		*list = slices.Delete(*list, i, i+1)
	}
}

// End is the last revision that was written, whether or not it is still there.
func (s *Shelf) End() int64 {
	return min(max(archive.LastIn(s.Head.Snapshot), archive.LastIn(s.Head.Log), s.Last().Last), cmp.Or(s.until, unlimited))
}

// Last returns an object with the highest revision that is there, and a piece of log if there is a choice.
func (s *Shelf) Last() (last archive.Object) {
	for _, list := range [][]archive.Object{s.Log, s.Snapshots} {
		for _, object := range list {
			if object.Last > last.Last {
				last = object
			}
		}
	}
	return last
}

// Ranges lists what the shelf can restore.
func (s *Shelf) Ranges() []member.Range {
	var ranges []member.Range
	for _, snapshot := range s.Snapshots {
		until := cmp.Or(s.until, unlimited)
		if snapshot.Last > until {
			break
		}
		if len(ranges) == 0 || snapshot.Last > ranges[len(ranges)-1].To.Revision {
			chain := s.follow(snapshot, until)
			to := member.Point{Revision: min(chain.End().Revision, until), Time: chain.End().Time}
			ranges = append(ranges, member.Range{Epoch: s.Epoch, History: s.String(), From: snapshot.Point(), To: to, Bytes: chain.LogBytes()})
		}
		last := &ranges[len(ranges)-1]
		last.Snapshots++
		last.Bytes += snapshot.Size
	}
	return ranges
}
