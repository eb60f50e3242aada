package histories

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/member"
)

// state is a run of writes, from one revision to another, and all that came before them. Equal keys are the same state.
type state struct {
	parent      *state
	first, last int64
	// bytes is what the database then has in use.
	bytes int64
	id    int
	// seed is what an epoch began with, in its first state.
	seed moment
}

// moment is the keys as they were at one revision.
type moment struct {
	*state
	revision int64
}

// at returns the moment that the state went through at a revision. Its state is nil if there was none.
func (s *state) at(revision int64) moment {
	for s != nil && s.first > revision {
		s = s.parent
	}
	if s == nil || s.last < revision {
		return moment{}
	}
	return moment{s, revision}
}

// cameOf reports whether the moment is another, or followed it in any epoch.
func (m moment) cameOf(earlier moment) bool {
	if m.state == nil || earlier.revision <= m.revision && m.at(earlier.revision) == earlier {
		return m.state != nil
	}
	first := m.state
	for first.parent != nil {
		first = first.parent
	}
	return first.seed.cameOf(earlier)
}

func (m moment) proof() archive.Proof {
	return archive.Proof{Revision: m.revision, Digest: fmt.Sprint(m.id)}
}

// fakeObject has the state that its revisions were read from, or else a note.
type fakeObject struct {
	history archive.History
	archive.Object
	of     *state
	head   archive.Head
	origin archive.Origin
	stored time.Time
}

type fakeStore struct {
	objects map[string]fakeObject
	// fences has the epochs that are ended.
	fences map[member.HistoryID]bool
	down   bool
}

func newStore() fakeStore {
	return fakeStore{objects: map[string]fakeObject{}, fences: map[member.HistoryID]bool{}}
}

func (w *world) put(object fakeObject) {
	object.stored = w.now
	w.store.objects[object.history.Key(object.Object)] = object
}

// load is a listing, with the notes read.
func (w *world) load() (found catalog.Catalog) {
	for _, key := range slices.Sorted(maps.Keys(w.store.objects)) {
		object := w.store.objects[key]
		shelf := found.Shelve(object.history)
		switch shelf.Add(object.Object); object.Kind {
		case archive.KindHead:
			shelf.Head, shelf.HeadStored, shelf.Beating = object.head, object.stored, w.now.Sub(object.stored) < 2*object.head.Beat
		case archive.KindOrigin:
			shelf.Origin = object.origin
		case archive.KindReleased:
			shelf.Released = true
		default:
		}
	}
	return found
}

// restored is what a point of a line has come to.
type restored struct {
	moment
	from  *catalog.Shelf
	point member.Point
}

// rebuild applies each piece of log to the snapshot, and sees whether it was made from the keys that it is applied to.
func (w *world) rebuild(line catalog.Catalog, to member.Point) (restored, error) {
	target, err := line.Locate(to)
	if err != nil {
		return restored{}, err
	}
	chain, err := target.Chain(target.Revision)
	if err != nil {
		return restored{}, err
	}
	keys := w.store.objects[chain.Key(chain.Snapshot)].of.at(chain.Snapshot.Last)
	for _, piece := range chain.Log {
		source := w.store.objects[chain.Key(piece)].of
		if source.at(keys.revision) != keys {
			w.violate(RestoresExisted, "%s goes on from other keys than those before it", chain.Key(piece))
		}
		keys = source.at(min(piece.Last, target.Revision))
	}
	return restored{keys, target.Shelf, member.Point{Revision: keys.revision, Time: chain.End().Time}}, nil
}
