package histories

import (
	"slices"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/member"
)

// checkStore restores each cluster's latest point, and one other.
func (w *world) checkStore() {
	held := w.load()
	for _, c := range w.clusters {
		to := c.somePoint()
		_, _ = w.rebuild(held.Line(c.self, to), to) // A refusal is no breach.
		if c.stored.state == nil || c.fenced() || c.givenUp {
			continue
		}
		latest, err := w.rebuild(held.Line(c.self, member.Point{}), member.Point{})
		var right bool
		switch {
		case c.disowned:
			right = err != nil
		case c.hasStored():
			right = latest.moment == c.stored
		default: // It relies on what its source may delete.
			right = err != nil || c.stored.cameOf(latest.moment)
		}
		if !right {
			w.violate(RecoversItsOwn, "%s has revision %d stored, and would get revision %d from %v (%v)", c.name, c.stored.revision, latest.revision, latest.from, err)
		}
	}
}

func (c *fakeCluster) hasStored() bool {
	return c.stored.state != nil && c.stored.revision >= c.self.Origin.First
}

func (c *fakeCluster) checkDeletion(held catalog.Catalog, object fakeObject) {
	next := held.Find(object.history.Branch(1))
	switch {
	case held.Find(object.history).Released:
	case object.history.Lineage != c.self.Lineage:
		c.violate(CopiesSpareSource, "%s deletes from %s", c.name, object.history)
	case next != nil && next.Origin.Descent == member.Rollback && object.Kind != archive.KindOrigin:
		c.violate(DisprovedIsKept, "%s deletes from %s", c.name, object.history)
	}
}

// checkFences runs once a cluster has written its fences.
func (c *fakeCluster) checkFences() {
	for _, other := range c.clusters {
		_, known := c.store.objects[other.self.Key(archive.Object{Kind: archive.KindOrigin})]
		succeeded := slices.ContainsFunc(c.clusters, func(heir *fakeCluster) bool {
			return heir.self.Lineage == other.self.Lineage && heir.epoch.Number > other.epoch.Number
		})
		switch {
		case other.fenced() && !succeeded:
			c.violate(CopiesSpareSource, "%s is fenced, and has no successor", other.name)
		case known && !other.fenced() && other.self.Lineage == c.self.Lineage && other.epoch.Number < c.epoch.Number:
			c.violate(SuccessorsFence, "%s leaves %s unfenced", c.name, other.name)
		}
	}
}

func (w *world) checkFounding(m manifest, seed restored, succeeds string) {
	asked := m.request.As != "" && !w.granted[member.RequestMark(m.request.ID)]
	if succeeds != "" && !asked {
		w.violate(NothingLeftBehind, "a successor is founded with no new request")
	}
	for _, c := range w.clusters {
		newer := c.hasStored() && c.stored.revision > seed.revision && c.stored.at(seed.revision) == seed.moment
		if newer && !asked && !c.fenced() && !c.givenUp {
			w.violate(NothingLeftBehind, "a cluster is founded on revision %d, and %s has stored up to %d", seed.revision, c.name, c.stored.revision)
		}
		if c.self.Lineage == succeeds && c.writer != nil && c.mayWrite() && c.writer.head.At.Equal(w.now) {
			w.violate(SuccessorsWait, "%s is writing", c.name)
		}
	}
}

// harmful is a backlog that would stall etcd's clients.
const harmful = 200 << 20

func (c *fakeCluster) checkBacklog(after int64) {
	if bytes := c.keys.bytes - c.keys.at(after).bytes; bytes > harmful {
		c.violate(BacklogsArePassed, "%s reads %d MB", c.name, bytes/1e6)
	}
}
