// Package catalog decides, from a store's listing, what can be restored and what can be deleted.
// It does no I/O and reads no clock.
package catalog

import (
	"cmp"
	"slices"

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

// Stranger returns a shelf that another cluster wrote, or nil.
func (c Catalog) Stranger(lineage string) *Shelf {
	if i := slices.IndexFunc(c, func(s *Shelf) bool { return s.Lineage != lineage }); i >= 0 {
		return c[i]
	}
	return nil
}

// Highest is the highest revision that the place has any trace of.
func (c Catalog) Highest() int64 {
	var highest int64
	for _, shelf := range c {
		highest = max(highest, shelf.End())
	}
	return highest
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
	if kind == archive.KindSnapshot {
		return &s.Snapshots
	}
	return &s.Log
}

func order(a, b archive.Object) int {
	return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Last, b.Last), cmp.Compare(a.UnixMilli, b.UnixMilli))
}

// Add puts a snapshot or a piece of log in its place.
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
	_, snapshot, _ := archive.ParseKey(s.Head.Snapshot)
	_, log, _ := archive.ParseKey(s.Head.Log)
	end := max(snapshot.Last, log.Last)
	for _, list := range [][]archive.Object{s.Snapshots, s.Log} {
		for _, object := range list {
			end = max(end, object.Last)
		}
	}
	return end
}

// Ranges lists what the shelf can restore.
func (s *Shelf) Ranges() []member.Range {
	var ranges []member.Range
	for _, snapshot := range s.Snapshots {
		if len(ranges) == 0 || snapshot.Last > ranges[len(ranges)-1].To.Revision {
			chain := s.follow(snapshot, unlimited)
			ranges = append(ranges, member.Range{Epoch: s.Epoch, From: snapshot.Point(), To: chain.End(), Bytes: chain.LogBytes()})
		}
		last := &ranges[len(ranges)-1]
		last.Snapshots++
		last.Bytes += snapshot.Size
	}
	return ranges
}
