package histories

import (
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/member"
)

// fakeCluster is etcd, and the reads and writes of the member that backs it up.
type fakeCluster struct {
	*world
	name   string
	token  member.Token
	epoch  member.Epoch
	self   archive.Self
	policy member.Backup

	keys      *state
	compacted int64
	stopped   bool
	// images are copies of its disks.
	images []*state

	// writer is nil while no member has opened the store.
	writer *fakeWriter
	// stored is the last moment that it has made restorable, or else the one that it began with.
	stored moment
	// disowned is set from a proved rollback until the next snapshot, and givenUp once a person has released its backups.
	disowned, givenUp bool
}

type fakeWriter struct {
	history archive.History
	head    archive.Head
	logged  int64
}

// begin starts an epoch.
func (w *world) begin(c *fakeCluster, token member.Token, epoch member.Epoch, keys *state) {
	if c.world == nil {
		c.world, w.clusters = w, append(w.clusters, c)
		c.policy = member.Backup{KeepFor: pick(w, time.Minute, time.Hour, 168*time.Hour), KeepSnapshots: pick(w, 0, 0, 1)}
	}
	c.token, c.epoch, c.self, c.keys, c.compacted, c.stopped = token, epoch, archive.SelfOf(token, epoch), keys, keys.first, false
	c.writer, c.images, c.disowned = nil, nil, false
	w.logf("%s begins %s at revision %d", c.name, c.self.History, keys.first)
}

func (c *fakeCluster) fenced() bool { return c.store.fences[c.self.ID] }

func (c *fakeCluster) write(revisions, size int64) {
	if !c.stopped && !c.fenced() {
		c.lastID++
		c.keys = &state{parent: c.keys, first: c.keys.last + 1, last: c.keys.last + revisions, bytes: c.keys.bytes + revisions*size, id: c.lastID}
	}
}

func (c *fakeCluster) standing() catalog.Standing {
	return catalog.Standing{Revision: c.keys.last, InUse: c.keys.bytes}
}

func (c *fakeCluster) mayWrite() bool { return !c.stopped && !c.store.down && !c.fenced() }

func (c *fakeCluster) beat() {
	if c.writer != nil && c.mayWrite() {
		c.writer.head.At, c.writer.head.Beat = c.now, archive.MaxBeat
		c.put(fakeObject{history: c.writer.history, head: c.writer.head})
	}
}

// cutShort now and then ends the writer between two of its calls.
func (c *fakeCluster) cutShort() bool {
	if c.oneIn(12) {
		c.logf("%s: the writer dies", c.name)
		c.writer = nil
	}
	return c.writer == nil
}

// open reports whether there is a writer that may write.
func (c *fakeCluster) open() bool {
	if c.writer != nil || !c.mayWrite() {
		return c.mayWrite()
	}
	found := c.load()
	if found.Stranger(c.self) != nil {
		return false
	}
	shelf, origin := found.Shelf(c.self)
	parting, settled := shelf.Screen(c.self, c.standing())
	if !settled {
		parting = shelf.Judge(c.evidence(shelf))
	}
	if parting.Descent != "" {
		shelf, origin = shelf.BranchOff(c.self, parting, c.keys.last)
		c.logf("%s branches off to %s: %s", c.name, shelf, parting.Why)
		c.disowned = c.disowned || parting.Descent == member.Rollback
		c.count("a branch: " + string(parting.Descent))
	}
	if !shelf.Has(archive.KindOrigin) {
		c.introduce(found, shelf.History, origin)
	}
	c.writer = &fakeWriter{history: shelf.History, head: shelf.Head, logged: c.keys.last}
	if c.writer.head.Began.IsZero() {
		c.writer.head.Began = c.now
	}
	if chain, ok := shelf.Newest(); ok {
		c.writer.logged = chain.End().Revision
	}
	return !c.cutShort()
}

func (c *fakeCluster) evidence(shelf *catalog.Shelf) (seen catalog.Evidence) {
	last := shelf.Last()
	if last.Last >= c.compacted {
		seen.Live, seen.JustCompacted = c.keys.at(last.Last).proof(), last.Last == c.compacted
	}
	if shelf.Head.Proof.Revision == last.Last {
		seen.Stored = shelf.Head.Proof
	} else if last.Kind == archive.KindLog && c.oneIn(2) { // Only a writer with the key can read it.
		seen.Stored = c.store.objects[shelf.Key(last)].of.at(last.Last).proof()
	}
	return seen
}

func (c *fakeCluster) fenceEnded(found catalog.Catalog) {
	for _, ended := range found.Ended(c.self) {
		c.store.fences[ended] = true
	}
	c.checkFences()
}

func (c *fakeCluster) introduce(found catalog.Catalog, history archive.History, origin archive.Origin) {
	c.fenceEnded(found)
	c.put(fakeObject{history: history, Object: archive.Object{Kind: archive.KindOrigin}, origin: origin})
	c.granted[origin.Request] = true
}

// flush is one interval of the writer's work.
func (c *fakeCluster) flush() {
	if !c.open() {
		return
	}
	found := c.load()
	shelf := found.Shelve(c.writer.history)
	_, chained := shelf.Newest()
	switch logged := c.writer.logged; {
	case !chained || logged+1 < c.compacted || shelf.TooFarBehind(logged, c.standing()):
		c.snapshot()
	case logged < c.keys.last:
		c.checkBacklog(logged)
		size := c.keys.bytes - c.keys.at(logged).bytes
		c.storePresent(archive.Object{Kind: archive.KindLog, First: logged + 1, Last: c.keys.last, Size: size}, &c.writer.head.Log)
	default:
	}
}

func (c *fakeCluster) snapshot() {
	if c.open() {
		c.storePresent(archive.Object{Kind: archive.KindSnapshot, First: c.keys.last, Last: c.keys.last, Size: c.keys.bytes}, &c.writer.head.Snapshot)
		c.tidy()
	}
}

// storePresent writes an object that ends at the present revision, and then the head that names it.
func (c *fakeCluster) storePresent(object archive.Object, named *string) {
	object.UnixMilli, c.stored, c.disowned = c.now.UnixMilli(), c.keys.at(object.Last), false
	c.put(fakeObject{history: c.writer.history, Object: object, of: c.keys})
	c.logf("%s stores %s", c.name, c.writer.history.Key(object))
	if !c.cutShort() {
		*named, c.writer.logged = c.writer.history.Key(object), object.Last
		c.writer.head.Proof, c.writer.head.InUse = c.stored.proof(), c.keys.bytes
		c.beat()
	}
}

// tidy may have a clock that is far ahead.
func (c *fakeCluster) tidy() {
	if c.writer == nil {
		return
	}
	found := c.load()
	c.fenceEnded(found)
	for _, key := range found.Expired(c.self, c.policy, c.now.Add(pick(c.world, 0, 0, 0, 10000*time.Hour))) {
		if c.cutShort() {
			return
		}
		c.checkDeletion(found, c.store.objects[key])
		c.logf("%s deletes %s", c.name, key)
		c.count("an object expires")
		delete(c.store.objects, key)
	}
}
