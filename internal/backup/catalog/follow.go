package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// Copy says what a standby's database is a copy of. The zero value is none.
type Copy struct {
	// Epoch is the first history of the epoch. Its branches differ from store to store, and its revisions do not.
	Epoch archive.History `json:"epoch"`
	Point member.Point    `json:"point"`
	// Taken is when the snapshot was that it was made of, and Edition says which users and version that had.
	Taken   time.Time `json:"taken"`
	Edition string    `json:"edition,omitempty"`
}

// Lead is what one store has for a standby to follow.
type Lead struct {
	Line Catalog
	// Tip is the branch that the primary writes to. It may have no snapshot yet.
	Tip *Shelf
	// all is the whole store.
	all Catalog
}

// Lead finds the epoch that a cluster has come to. The lineage is empty if any will do.
func (c Catalog) Lead(lineage string) (Lead, error) {
	kin := c.only(func(s *Shelf) bool { return lineage == "" || s.Lineage == lineage })
	self, err := kin.Choose()
	if err != nil {
		return Lead{}, err
	}
	return Lead{Line: kin.Line(self, member.Point{}), Tip: kin.Current(self.History), all: c}, nil
}

// LeadTo is Lead for a given epoch. It reports false if the store lacks that.
func (c Catalog) LeadTo(epoch archive.History) (Lead, bool) {
	tip := c.Current(epoch)
	return Lead{Line: c.undisputed(epoch), Tip: tip, all: c}, tip != nil
}

// Epoch is the first history of the tip's.
func (l Lead) Epoch() archive.History { return l.Tip.first() }

// Compare orders the better of two stores first.
func (l Lead) Compare(other Lead) int {
	return cmp.Or(cmp.Compare(other.Tip.Epoch, l.Tip.Epoch), l.Line.Offer(member.Point{}).Compare(other.Line.Offer(member.Point{})))
}

// Behind reports whether the store has yet to hear of the copy's epoch, as after it was down.
func (l Lead) Behind(have Copy) bool {
	return l.Tip.Epoch < have.Epoch.Epoch && l.all.Current(have.Epoch) == nil
}

// Rests reports whether a demoted site has nothing to follow yet but its own data, which its successor's would replace at once.
func (l Lead) Rests(duty member.Following) bool {
	if !duty.Demoted {
		return false
	}
	move, err := l.Move(Copy{}, member.Point{}, false)
	own := archive.SelfOf(duty.Token, duty.Epoch)
	// A store that has been down shows an ancestor. Any other epoch goes on at the other site, whatever its number.
	behind := l.Epoch() == own.History || l.all.Current(own.History) == nil && slices.Contains(own.Origin.Ends, l.Epoch().ID)
	return err == nil && (move.Next.Epoch == own.History || move.Next.Epoch.Epoch < own.Epoch && behind)
}

// Latest is the last point that the line can give.
func (l Lead) Latest() member.Point {
	target, err := l.Line.Locate(member.Point{})
	if err != nil {
		return member.Point{}
	}
	_, last, _ := l.Line.Closest(target.Shelf, target.Revision)
	return last
}

// Move is how a copy comes nearer to a point. The zero value says that it is there, or further.
type Move struct {
	// Log carries the copy on, to Revision at most. It has no snapshot.
	Log      Chain
	Revision int64
	// Anew is set where a new copy is needed. Renews is set if that is only because the users or the version have changed.
	Anew, Renews bool
	// Whole is what a new copy would be made of, and Next what that would be.
	Whole Chain
	Next  Copy
	// Head is that of the history which the point is in.
	Head archive.Head
}

// Move never takes a copy back unless exact is set: a store that has been down is behind, and the copy may be all
// that is left of what it lacks.
func (l Lead) Move(have Copy, to member.Point, exact bool) (Move, error) {
	target, err := l.Line.Locate(to)
	if err != nil {
		return Move{}, err
	}
	chain, last, found := l.Line.Closest(target.Shelf, target.Revision)
	if !found || to.Revision != 0 && last.Revision != to.Revision {
		_, err := target.Chain(target.Revision)
		return Move{}, cmp.Or(err, ErrEmpty)
	}
	shelf := l.Line.Find(chain.History)
	move := Move{Revision: last.Revision, Whole: chain, Head: shelf.Head, Next: Copy{Epoch: shelf.first(), Point: last, Taken: chain.Snapshot.Point().Time}}
	if chain.Key(chain.Snapshot) == shelf.Head.Snapshot {
		move.Next.Edition = fmt.Sprint(shelf.Head.Settings, "/", shelf.Head.Minor)
	}
	switch disowned := l.Line.Offer(member.Point{}).disowned; {
	case have.Epoch != move.Next.Epoch:
		if !exact && (l.Behind(have) || slices.ContainsFunc(l.Line[slices.Index(l.Line, shelf):], func(s *Shelf) bool { return s.first() == have.Epoch })) {
			return Move{}, nil
		}
	case have.Taken.Before(disowned) && !move.Next.Taken.Before(disowned), exact && have.Point.Revision > last.Revision:
	default:
		move.Log = shelf.follow(archive.Object{Last: have.Point.Revision}, last.Revision)
		if move.Log.End().Revision >= last.Revision {
			// Of a snapshot that is not the head's, as a delayed standby gets, nothing tells whether the users are the same.
			changed := move.Next.Edition == "" || move.Next.Edition != have.Edition
			if move.Renews = changed && move.Next.Taken.After(have.Taken) && last.Revision >= have.Point.Revision; !move.Renews {
				return move, nil
			}
		}
	}
	move.Anew = true
	return move, nil
}

// Earliest is the first point that the line can give, with which a delayed standby begins.
func (l Lead) Earliest() member.Point {
	if ranges := l.Line.Ranges(); len(ranges) > 0 {
		return ranges[0].From
	}
	return member.Point{}
}

// FirstAfter is when the first revision after the copy's was stored, and zero if there is none.
func (l Lead) FirstAfter(have Copy) time.Time {
	for _, shelf := range l.Line {
		for _, list := range [][]archive.Object{shelf.Log, shelf.Snapshots} {
			if i := slices.IndexFunc(list, func(o archive.Object) bool { return o.Last > have.Point.Revision && o.First <= shelf.End() }); i >= 0 {
				return list[i].Point().Time
			}
		}
	}
	return time.Time{}
}

// Clone returns a catalog that shares nothing that a later listing of one shelf changes.
func (c Catalog) Clone(changing *Shelf) Catalog {
	clone := slices.Clone(c)
	for i, shelf := range c {
		if clone[i] = new(*shelf); shelf == changing {
			clone[i].Snapshots, clone[i].Log, clone[i].Others = slices.Clone(shelf.Snapshots), slices.Clone(shelf.Log), slices.Clone(shelf.Others)
		}
	}
	return clone
}
