package sim

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

const writeEvery = 10 * time.Millisecond

// fakeEtcd is the committed state of one raft group. Each epoch has its own.
type fakeEtcd struct {
	*world
	id    member.ID
	token member.Token
	// members is replaced and never changed in place, so that disks and reports can share it.
	members   member.Peers
	changedAt time.Duration
	leader    *fakeHome
	electing  bool
	term      uint64
	format    fakeFormat
	monitorAt time.Duration
	// published has the life of the disk on which each member first started.
	published map[member.ID]int
	// history is the size of what a compaction would free.
	history int64
	alarms  []alarm
	users   member.Digest
	// restored is set while it has a backup's users, and the spec has asked for auth ever since it was staged.
	restored bool
	// healthyAt is when any of its members last was.
	healthyAt time.Duration
	// fenced is set if the store has ever fenced it.
	fenced bool
	lineage
}

func (w *world) newGroup(token member.Token) *fakeEtcd {
	group := &fakeEtcd{world: w, id: member.ID(0xc1 + len(w.groups)), token: token, published: map[member.ID]int{}}
	w.groups = append(w.groups, group)
	return group
}

// groupOf takes a token that no restore has made for the first group's.
func (w *world) groupOf(token member.Token) *fakeEtcd {
	return w.groups[max(0, slices.IndexFunc(w.groups, func(e *fakeEtcd) bool { return e.token == token }))]
}

// group is the one that the home's data belongs to or, with none, the one that it would join.
func (h *fakeHome) group() *fakeEtcd { return cmp.Or(h.disk.of, h.etcd) }

func (e *fakeEtcd) holds(h *fakeHome) bool { return h.disk.of == e }

// majority is the fake's own arithmetic, so that a mistake in package quorum cannot hide itself.
func majority(some, all int) bool { return 2*some > all }

func (w *world) commitIndex() uint64 { return 1 + uint64(w.now/writeEvery) }

// up reports whether the home's etcd answers its peers.
func (h *fakeHome) up() bool {
	return h.process != nil && !h.process.loading && !h.process.frozen && h.template.flaw != hangs
}

func (h *fakeHome) peer() (member.Peer, bool) { return h.group().members.Find(h.disk.member) }

func (h *fakeHome) voter() bool {
	peer, listed := h.peer()
	return listed && !peer.Learner
}

func (h *fakeHome) follows() bool { return h.up() && h.process.leader != 0 }

func (h *fakeHome) synced() bool {
	return h.follows() && h.now >= h.process.syncedAt && !h.process.defragmenting && !h.awaitsSnapshot()
}

func (h *fakeHome) healthy() bool { return h.synced() && h.voter() }

func (w *world) countHomes(match func(*fakeHome) bool) int {
	n := 0
	for _, h := range w.homes {
		if match(h) {
			n++
		}
	}
	return n
}

func (e *fakeEtcd) homeOf(id member.ID) *fakeHome {
	if i := slices.IndexFunc(e.homes, func(h *fakeHome) bool { return e.holds(h) && h.disk.member == id }); i >= 0 {
		return e.homes[i]
	}
	return nil
}

func (e *fakeEtcd) voterCount() int {
	n := 0
	for _, peer := range e.members {
		if !peer.Learner {
			n++
		}
	}
	return n
}

func (e *fakeEtcd) electable(h *fakeHome) bool {
	votes := func(o *fakeHome) bool { return e.holds(o) && o.linked(h) && o.up() && o.voter() }
	return votes(h) && majority(e.countHomes(votes), e.voterCount())
}

func (e *fakeEtcd) elect() {
	if e.leader != nil && (e.leader.discarded || !e.electable(e.leader)) {
		e.logf("%s no longer leads", e.leader.name)
		e.leader = nil
	}
	if e.leader == nil && !e.electing && slices.ContainsFunc(e.homes, e.electable) {
		e.electing = true
		e.after(time.Second+e.within(time.Second), func() {
			e.electing = false
			if candidates := e.homesThat(e.electable); len(candidates) > 0 {
				e.crown(pick(e.world, candidates...))
			}
		})
	}
}

func (e *fakeEtcd) crown(h *fakeHome) {
	e.leader = h
	e.term++
	e.logf("%s leads", h.name)
	for _, o := range e.homes {
		o.replicate()
	}
}

func (h *fakeHome) replicate() {
	if h.process == nil {
		return
	}
	p, group, leader := h.process, h.group(), h.group().leader
	peer, listed := h.peer()
	var follows member.ID
	if h.up() && leader != nil && leader.linked(h) {
		follows = leader.disk.member
	}
	switch {
	case follows != 0 && !listed:
		h.logf("%s learns that it was removed", h.name)
		h.endEtcd(lifecycle.Exit{Removed: true})
		return
	case follows != 0 && h.disk.rolledBackIn == group.term && h != leader:
		// Only a leader that remembers the member's progress gives the rollback away.
		h.logf("%s panics: tocommit out of range", h.name)
		h.endEtcd(lifecycle.Exit{Fault: member.RolledBack, Detail: "tocommit out of range"})
		return
	case follows != 0 && h.template.release.minor < group.format.minor:
		h.logf("%s panics: invalid downgrade", h.name)
		h.disk.format = group.format
		h.endEtcd(lifecycle.Exit{Fault: member.NewerData, Detail: "invalid downgrade"})
		return
	case follows != 0 && p.leader == 0:
		p.hadLeader, p.learner, p.connectedAt, p.syncedAt = true, peer.Learner, h.now, h.now+h.lag(time.Second, 20*time.Second)
		h.disk.applied++ // Every leader commits an entry of its own.
	}
	if follows != p.leader {
		p.leader, p.leaderSince = follows, h.now
	}
	if h == leader {
		p.syncedAt = min(p.syncedAt, h.now)
	}
	if h.synced() {
		h.apply(peer)
	}
}

func (h *fakeHome) apply(peer member.Peer) {
	group := h.group()
	if peer.Name == "" {
		group.published[peer.ID] = h.disk.life
		group.editPeer(peer.ID, func(p *member.Peer) { p.Name = h.name })
	}
	h.disk.applied, h.disk.term, h.disk.rolledBackIn = h.commitIndex(), group.term, 0
	h.disk.format, h.process.learner = group.format, peer.Learner
	if !peer.Learner { // A learner does not serve the member list.
		h.disk.members = group.members
	}
}

func (e *fakeEtcd) editPeer(id member.ID, edit func(*member.Peer)) {
	e.members = slices.Clone(e.members)
	edit(&e.members[slices.IndexFunc(e.members, func(p member.Peer) bool { return p.ID == id })])
}

// longLeaderless reports whether the member has been without a leader for so long that it needs no turn.
func (h *fakeHome) longLeaderless() bool {
	return h.process != nil && h.process.leader == 0 && h.since(h.followedAt) >= quorum.LeaderlessLimit
}
