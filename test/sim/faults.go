package sim

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// storm is the faults of one run. Each run draws its own kinds and pace, since a fault that is always
// present hides the ones that need calm around them.
type storm struct {
	over   bool
	faults []fault
	// reckless lets permanent faults destroy a majority.
	reckless bool
	// These count the spells under way in which calls are late and doubled, and coordinators die.
	slow, fragile int
	// sluggish counts those in which writes commit, and so slowly that every check times out.
	sluggish int
}

type fault struct {
	name   string
	strike func(*fakeHome)
}

func allFaults() []fault {
	return []fault{
		{"etcd crashes", (*fakeHome).crash},
		{"agent is killed", (*fakeHome).kill},
		{"etcd freezes", (*fakeHome).freezeEtcd},
		{"agent freezes", (*fakeHome).freezeAgent},
		{"disk fills", (*fakeHome).fillDisk},
		{"partition", (*fakeHome).partition},
		{"SIGTERM", (*fakeHome).sigterm},
		{"SIGTERM to all", everywhere((*fakeHome).sigterm)},
		{"SIGTERM in a long partition", (*fakeHome).sigtermWithNoPeers},
		{"power cut", everywhere((*fakeHome).kill)},
		{"disk is wiped", destroying((*fakeHome).wipe)},
		{"disk is corrupted", destroying((*fakeHome).corrupt)},
		{"disk is rolled back", destroying((*fakeHome).rollBack)},
		{"every claim is made again", func(h *fakeHome) { h.remakeNamespace() }},
		{"node is lost", destroying((*fakeHome).loseNode)},
		{"member is replaced by hand", (*fakeHome).replace},
		{"member is drained by hand", (*fakeHome).drain},
		{"data is altered", destroying((*fakeHome).alter)},
		{"disk is moved away and back", destroying((*fakeHome).moveAway)},
		{"writes commit slowly", (*fakeHome).slowWrites},
		{"slow disk", (*fakeHome).slowDisk},
		{"every disk is slow", everywhere((*fakeHome).slowDisk)},
		{"slow link", (*fakeHome).slowLink},
		{"lossy link", (*fakeHome).lossyLink},
		{"one-way link", (*fakeHome).oneWayLink},
		{"one link is cut", (*fakeHome).cutLink},
		{"a snapshot hangs", (*fakeHome).hangSnapshot},
		{"a successor fences the cluster", (*fakeHome).fence},
		{"a successor fences a cluster that is down", (*fakeHome).fenceWhileDown},
		{"quota fills", (*fakeHome).fillQuota},
		{"database fragments", (*fakeHome).fragment},
		{"etcd takes a peer for inactive", everywhere((*fakeHome).markPeerInactive)},
		{"platform is blocked", (*fakeHome).block},
		{"calls are late and doubled", func(h *fakeHome) { h.during(&h.storm.slow) }},
		{"coordinator keeps dying", func(h *fakeHome) { h.during(&h.storm.fragile) }},
		{"second coordinator", (*fakeHome).secondCoordinator},
	}
}

func (w *world) startStorm() {
	w.storm.reckless = w.oneIn(10)
	rarity := 1 + w.rand.IntN(4)
	w.storm.faults = slices.DeleteFunc(allFaults(), func(fault) bool { return !w.oneIn(rarity) })
	w.repeat(pick(w, 20*time.Second, time.Minute, 3*time.Minute), w.changeSpec)
	w.repeat(pick(w, 10*time.Second, 30*time.Second, 90*time.Second), w.strike)
	if w.oneIn(3) {
		w.repeat(pick(w, 30*time.Second, 90*time.Second, 4*time.Minute), w.changeVersion)
	}
	if w.oneIn(4) {
		w.repeat(5*time.Minute, w.rotate)
	}
	if w.oneIn(4) {
		w.repeat(pick(w, time.Minute, 4*time.Minute, 10*time.Minute), func() { w.request(w.oneIn(2)) })
	}
	if w.store.adopting() {
		w.repeat(pick(w, 30*time.Second, 90*time.Second, 10*time.Minute), w.changeMode)
	}
	if w.oneIn(4) { // Founding takes seconds, and would otherwise be spared.
		for range 4 {
			w.after(w.within(8*time.Second), pick(w, w.strike, w.strike, w.changeSpec))
		}
	}
	if w.oneIn(4) {
		w.coordinators[1].start()
		w.storm.slow++
	}
}

func (w *world) repeat(pace time.Duration, run func()) {
	w.after(w.within(pace), func() {
		if !w.storm.over {
			run()
			w.repeat(pace, run)
		}
	})
}

func (w *world) strike() {
	if len(w.storm.faults) == 0 || len(w.homes) == 0 {
		return
	}
	fault, h := pick(w, w.storm.faults...), pick(w, w.homes...)
	w.logf("FAULT at %s: %s", h.name, fault.name)
	w.count("fault: " + fault.name)
	fault.strike(h)
}

// spell ends a passing fault, with the storm at the latest.
func (w *world) spell(end func()) {
	w.after(min(w.usually(time.Minute, 6*time.Minute), stormLength-w.now), end)
}

func (w *world) during(spells *int) {
	*spells++
	w.spell(func() { *spells-- })
}

func everywhere(strike func(*fakeHome)) func(*fakeHome) {
	return func(h *fakeHome) {
		for _, other := range h.homes {
			strike(other)
		}
	}
}

func destroying(strike func(*fakeHome)) func(*fakeHome) {
	return func(h *fakeHome) {
		if !h.storm.reckless && h.voter() && !majority(h.countHomes(func(o *fakeHome) bool { return o != h && o.intact() }), h.etcd.voterCount()) {
			h.logf("%s is spared: it holds the quorum", h.name)
			return
		}
		if h.old { // Nothing would replace it.
			h.loseNode()
		} else {
			strike(h)
		}
	}
}

func (h *fakeHome) crash() { h.endEtcd(lifecycle.Exit{Fault: member.Crashed, Detail: "killed"}) }

// slowWrites looks like lost quorum, so a person may well ask for a recovery.
func (h *fakeHome) slowWrites() {
	if h.during(&h.storm.sluggish); h.oneIn(3) && h.now+time.Minute < stormLength {
		h.after(10*time.Second, func() { h.request(true) })
	}
}

func (h *fakeHome) markPeerInactive() {
	if h.process != nil && !h.old {
		h.process.seesPeerInactive = true
	}
}

func (h *fakeHome) block() {
	if h.kubernetes {
		h.store.blockers = []plan.Blocker{{Verdict: pick(h.world, plan.Wait, plan.Stall), Reason: "Blocked", Message: "the platform is blocked", Holds: h.oneIn(2)}}
		h.spell(func() { h.store.blockers = nil })
	}
}

func (h *fakeHome) freezeEtcd() {
	p := h.process
	if p == nil || p.frozen {
		return
	}
	p.frozen = true
	h.spell(func() { p.frozen, p.thawed, p.upSince = false, true, h.now })
}

func (h *fakeHome) freezeAgent() {
	h.frozen = h.life != 0
	h.spell(func() { h.frozen = false })
	if h.oneIn(2) {
		h.freezeEtcd()
	}
}

func (h *fakeHome) fillDisk() {
	h.diskFull = true
	h.crash()
	h.spell(func() { h.diskFull = false })
}

// partition cuts off the home and some others: from raft, from the agents' API, or from both.
func (h *fakeHome) partition() {
	side := h.newID()
	raft, api := !h.oneIn(4), !h.oneIn(3)
	var sides []*int
	for _, other := range h.homesThat(func(o *fakeHome) bool { return o == h || h.oneIn(4) }) {
		h.logf("%s is cut off: raft=%t api=%t", other.name, raft, api)
		if raft {
			sides = append(sides, &other.raftSide)
		}
		if api {
			sides = append(sides, &other.apiSide)
		}
	}
	if c := pick(h.world, h.coordinators[:]...); api && h.oneIn(3) {
		h.logf("%s is cut off with them", c.name)
		sides = append(sides, &c.apiSide)
	}
	for _, s := range sides {
		*s = side
	}
	h.spell(func() {
		h.logf("the partition at %s ends", h.name)
		for _, s := range sides {
			*s = 0
		}
	})
}

func (h *fakeHome) sigterm() {
	switch {
	case h.old:
		h.kill()
	case h.kubernetes:
		h.deletePod()
	default:
		h.terminate()
	}
}

// sigtermWithNoPeers lets a grace period run out.
func (h *fakeHome) sigtermWithNoPeers() {
	if h.now+h.template.grace() < stormLength {
		h.apiSide = h.newID()
		h.after(h.template.grace(), func() { h.apiSide = 0 })
	}
	h.sigterm()
}

// drain is `quorate member drain` and, some time later, `quorate member resume`. That may not reach the agent.
func (h *fakeHome) drain() {
	if h.core == nil {
		return
	}
	id := h.disk.member
	h.later(0, func() { h.obey(member.DrainOrder{ID: id, For: 5 * time.Minute}, func(error) {}) })
	h.spell(func() { h.later(0, func() { h.obey(member.ResumeOrder{ID: id}, func(error) {}) }) })
}

func (h *fakeHome) wipe() {
	h.wipedDisk, h.wipedAt = h.disk.state().Disk, h.now
	h.disk.stored, h.disk.staged, h.disk.copied = nil, member.TaskState{}, catalog.Copy{}
	if h.disk.unlinked = true; h.process == nil {
		h.dropData()
	}
}

// moveAway takes etcd's directory while it is down, and puts it back if nothing has taken its place by then.
func (h *fakeHome) moveAway() {
	if !h.disk.readable() {
		return
	}
	h.crash()
	away := h.disk.fakeData
	h.dropData()
	h.spell(func() {
		if !h.disk.hasWAL && h.disk.state().Former != nil && h.unsaved == nil {
			h.logf("the data of %s is put back", h.name)
			h.count("data is put back")
			h.disk.fakeData = away
		}
	})
}

func (h *fakeHome) corrupt() {
	h.disk.corrupt = h.disk.hasWAL
	h.crash()
}

// rollBack puts back an earlier copy of the disk. A copy from before the grant has the ID that the grant
// named, so it is told from a founder only once the cluster ID is on record and no grant is in flight.
func (h *fakeHome) rollBack() {
	if !h.disk.readable() || h.disk.stored == nil {
		return
	}
	founding := h.store.Founding
	if h.oneIn(3) && founding.ClusterID != 0 && h.since(h.store.recordedAt) > 4*longestDelay {
		h.disk = fakeDisk{stored: new(lifecycle.Stored{}.Afresh(h.disk.stored.Disk)), fakeData: fakeData{life: h.newID()}}
	} else {
		h.disk.applied, h.disk.rolledBackIn, h.claimChanged = h.disk.applied/2, h.group().term, h.kubernetes && h.oneIn(2)
	}
	h.kill()
}

// remakeNamespace gives every claim a new UID, and leaves the disks as they are.
func (w *world) remakeNamespace() {
	for _, h := range w.homes {
		if w.kubernetes && !h.old && h.disk.hasWAL {
			h.claimChanged = true
			h.kill()
		}
	}
}

func (h *fakeHome) loseNode() {
	if h.node == nil || h.lost() {
		return
	}
	h.node.dead, h.lostInstance = true, h.instance
	h.die()
	if h.kubernetes && h.oneIn(2) { // Someone deletes the Node, and the next pod finds its volume out of reach.
		h.spell(func() {
			h.stopping, h.instance = false, ""
			h.respawn()
		})
	}
}

func (h *fakeHome) secondCoordinator() {
	if c := h.coordinators[1]; c.stop == nil {
		c.start()
		h.spell(c.kill)
	}
}
