package histories

import (
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/member"
)

// revisionBump is where a new epoch begins, beyond the highest revision that is known.
const revisionBump = 1_000_000_000

type act struct {
	name string
	do   func(*fakeCluster)
}

// routine is what happens in every run.
func (w *world) routine() []act {
	write := act{"clients write", func(c *fakeCluster) { c.write(1+w.rand.Int64N(20), 100) }}
	flush := act{"an interval passes", (*fakeCluster).flush}
	return []act{write, write, write, flush, flush, flush, flush, {"a snapshot is due", (*fakeCluster).snapshot}}
}

func (w *world) acts() []act {
	return []act{
		{"clients write 500 MB", func(c *fakeCluster) { c.write(5000, 100_000) }},
		{"etcd compacts", func(c *fakeCluster) { c.compacted = max(c.compacted, c.keys.last-w.rand.Int64N(3)) }},
		{"another member takes over", func(c *fakeCluster) { c.writer = nil }},
		{"the store goes down, or returns", func(*fakeCluster) { w.store.down = !w.store.down && w.oneIn(2) }},
		{"the cluster stops, or starts", func(c *fakeCluster) { c.stopped, c.writer = !c.stopped, nil }},
		{"a person rolls every disk back", (*fakeCluster).rollBack},
		{"a person drills", func(*fakeCluster) { w.apply(manifest{}) }},
		{"a person founds a cluster on an old point", func(c *fakeCluster) { w.apply(manifest{to: c.somePoint()}) }},
		{"a person asks for a copy", func(c *fakeCluster) { w.apply(w.asking(member.Copy, c.somePoint())) }},
		{"a person asks for a successor", func(c *fakeCluster) { w.apply(w.asking(member.Successor, pick(w, member.Point{}, c.somePoint()))) }},
		{"a stale manifest is applied", func(*fakeCluster) { w.apply(pick(w, append(w.manifests, manifest{})...)) }},
		{"a person restores in place", func(c *fakeCluster) { c.restore(pick(w, member.Point{}, c.somePoint())) }},
		{"a person recovers on one side of a partition", (*fakeCluster).recoverApart},
		{"a person releases a fork", (*fakeCluster).release},
	}
}

// rollBack puts back the copy of the disks that was last made, and makes another. Clients may write before the
// backups go on.
func (c *fakeCluster) rollBack() {
	if len(c.images) > 0 {
		c.keys, c.writer = pick(c.world, c.images...), nil
		c.compacted = min(c.compacted, c.keys.last)
		c.write(1+c.rand.Int64N(60), 100)
	}
	c.images = append(c.images, c.keys)
}

func (c *fakeCluster) somePoint() member.Point {
	if c.oneIn(4) {
		return member.Point{Time: c.now.Add(-pick(c.world, time.Minute, time.Hour, 5*time.Hour))}
	}
	return member.Point{Revision: max(1, c.keys.last-c.rand.Int64N(60))}
}

// manifest is a restoreFrom with the URL that backup has too.
type manifest struct {
	to      member.Point
	request member.Restore
}

func (w *world) asking(kind member.Descent, to member.Point) manifest {
	return manifest{to, member.Restore{ID: w.newName("request"), As: kind}}
}

// maxClusters keeps each cluster busy enough to have a history.
const maxClusters = 6

func (w *world) apply(m manifest) {
	if w.store.down || len(w.clusters) >= maxClusters {
		return
	}
	w.manifests = append(w.manifests, m)
	held := w.load()
	chosen, err := held.Choose()
	var seed restored
	if err == nil {
		seed, err = w.rebuild(held.Line(chosen, m.to), m.to)
	}
	var origin member.Origin
	var succeeds string
	if err == nil {
		origin, succeeds, err = held.Found(m.request, catalog.Seed{From: held.Find(seed.from.History), Point: seed.point, Latest: m.to == member.Point{}})
	}
	if err != nil {
		w.logf("refused: %v", err)
		w.count("a founding is refused")
		return
	}
	w.checkFounding(m, seed, succeeds)
	var epoch member.Epoch
	if succeeds != "" {
		epoch = epoch.Beyond(succeeds, held.LastEpoch(succeeds))
	}
	w.count("founded: " + string(origin.Descent))
	w.beginOn(&fakeCluster{name: w.newName(string(origin.Descent))}, seed, origin, epoch, held.Highest())
}

func (w *world) beginOn(c *fakeCluster, seed restored, origin member.Origin, epoch member.Epoch, floor int64) {
	origin.Parent, origin.Left, origin.First = seed.from.ID, seed.revision, max(floor, seed.revision)+revisionBump
	w.lastID++
	w.begin(c, w.newToken().From(origin), epoch, &state{first: origin.First, last: origin.First, bytes: seed.bytes, id: w.lastID, seed: seed.moment})
	c.stored = seed.moment
}

func (c *fakeCluster) restore(to member.Point) {
	if c.store.down {
		return
	}
	held := c.load()
	if seed, err := c.rebuild(held.Line(c.self, to), to); err != nil {
		c.logf("refused: %v", err)
	} else {
		c.count("restored in place")
		c.beginOn(c, seed, member.Origin{Descent: member.Successor}, held.NextEpoch(c.token, c.epoch), max(held.Highest(), c.keys.last))
	}
}

// recoverApart makes a successor from one disk, and leaves the others running.
func (c *fakeCluster) recoverApart() {
	if len(c.clusters) >= maxClusters {
		return
	}
	var held catalog.Catalog
	if !c.store.down {
		held = c.load()
	}
	if held.Alive(c.self.Lineage, c.now.Add(-time.Minute)) != nil {
		c.count("a recovery is refused")
		return
	}
	shelf, _ := held.Shelf(c.self)
	heir := &fakeCluster{name: c.newName("recovered")}
	c.beginOn(heir, restored{moment: c.keys.at(c.keys.last), from: shelf}, member.Origin{Descent: member.Successor}, held.NextEpoch(c.token, c.epoch), held.Highest())
	heir.stored = moment{} // No backup may have all that the disk had.
}

func (c *fakeCluster) release() {
	if forks := c.load().Forks(c.self); len(forks) > 0 && !c.store.down {
		fork := pick(c.world, forks...)
		c.logf("%s is released", fork)
		c.count("released")
		for _, other := range c.clusters {
			other.givenUp = other.givenUp || other != c && other.self.Lineage == fork.Lineage
		}
		c.put(fakeObject{history: fork.History, Object: archive.Object{Kind: archive.KindReleased}})
	}
}
