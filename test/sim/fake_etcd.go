package sim

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

const (
	clusterID  member.ID = 0xc1
	writeEvery           = 10 * time.Millisecond
)

// fakeEtcd is the committed state of the raft group.
type fakeEtcd struct {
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
}

// fakeProcess is one run of etcd.
type fakeProcess struct {
	loading, frozen bool
	// trust and plain are fixed when it starts.
	trust fakeTrust
	plain bool
	// upSince is when it last began to take part in raft.
	upSince time.Duration
	// leader is whom it follows, and has followed since leaderSince.
	leader      member.ID
	leaderSince time.Duration
	hadLeader   bool
	// connectedAt is when it found a leader, and syncedAt when it has applied that leader's log.
	connectedAt, syncedAt time.Duration
	// downgraded is set from when its agent sees a downgrade until the data has followed its end.
	downgraded bool
}

// majority is the fake's own arithmetic, so that a mistake in package quorum cannot hide itself.
func majority(some, all int) bool { return 2*some > all }

func (w *world) commitIndex() uint64 { return 1 + uint64(w.now/writeEvery) }

// up reports whether the home's etcd answers its peers.
func (h *fakeHome) up() bool {
	return h.process != nil && !h.process.loading && !h.process.frozen && h.template.flaw != hangs
}

func (h *fakeHome) peer() (member.Peer, bool) { return h.etcd.members.Find(h.disk.member) }

func (h *fakeHome) voter() bool {
	peer, listed := h.peer()
	return listed && !peer.Learner
}

func (h *fakeHome) follows() bool { return h.up() && h.process.leader != 0 }

func (h *fakeHome) synced() bool { return h.follows() && h.now >= h.process.syncedAt }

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

func (w *world) homeOf(id member.ID) *fakeHome {
	if i := slices.IndexFunc(w.homes, func(h *fakeHome) bool { return h.disk.member == id }); i >= 0 {
		return w.homes[i]
	}
	return nil
}

func (w *world) voterCount() int {
	n := 0
	for _, peer := range w.etcd.members {
		if !peer.Learner {
			n++
		}
	}
	return n
}

func (h *fakeHome) electable() bool {
	return h.up() && h.voter() &&
		majority(h.countHomes(func(o *fakeHome) bool { return o.raftSide == h.raftSide && o.up() && o.voter() }), h.voterCount())
}

func (w *world) runRaft() {
	e := &w.etcd
	if e.leader != nil && !e.leader.electable() {
		w.logf("%s no longer leads", e.leader.name)
		e.leader = nil
	}
	if e.leader == nil && !e.electing && slices.ContainsFunc(w.homes, (*fakeHome).electable) {
		e.electing = true
		w.after(time.Second+w.within(time.Second), func() {
			e.electing = false
			if candidates := w.homesThat((*fakeHome).electable); len(candidates) > 0 {
				w.crown(pick(w, candidates...))
			}
		})
	}
	for _, h := range w.homes {
		if h.process != nil {
			h.replicate()
		}
	}
}

func (w *world) crown(h *fakeHome) {
	w.etcd.leader = h
	w.etcd.term++
	w.logf("%s leads", h.name)
}

func (h *fakeHome) replicate() {
	p, leader := h.process, h.etcd.leader
	peer, listed := h.peer()
	var follows member.ID
	if h.up() && leader != nil && leader.raftSide == h.raftSide {
		follows = leader.disk.member
	}
	switch {
	case follows != 0 && !listed:
		h.logf("%s learns that it was removed", h.name)
		h.process, h.removed = nil, true
		return
	case follows != 0 && h.disk.rolledBackIn == h.etcd.term && h != leader:
		// Only a leader that remembers the member's progress gives the rollback away.
		h.logf("%s panics: tocommit out of range", h.name)
		h.process, h.disk.damage = nil, member.RolledBack
		return
	case follows != 0 && h.template.release.minor < h.etcd.format.minor:
		h.logf("%s panics: invalid downgrade", h.name)
		h.process, h.fault, h.disk.format = nil, member.NewerData, h.etcd.format
		return
	case follows != 0 && p.leader == 0:
		p.hadLeader, p.connectedAt, p.syncedAt = true, h.now, h.now+h.usually(time.Second, 20*time.Second)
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
	if peer.Name == "" {
		h.etcd.published[peer.ID] = h.disk.life
		h.editPeer(peer.ID, func(p *member.Peer) { p.Name = h.name })
	}
	h.disk.applied, h.disk.term, h.disk.rolledBackIn = h.commitIndex(), h.etcd.term, 0
	h.disk.format = h.etcd.format
	if !peer.Learner { // A learner does not serve the member list.
		h.disk.members = h.etcd.members
	}
}

func (w *world) editPeer(id member.ID, edit func(*member.Peer)) {
	w.etcd.members = slices.Clone(w.etcd.members)
	edit(&w.etcd.members[slices.IndexFunc(w.etcd.members, func(p member.Peer) bool { return p.ID == id })])
}

// longLeaderless reports whether the member has been without a leader for so long that it needs no turn.
func (h *fakeHome) longLeaderless() bool {
	return h.process != nil && h.process.leader == 0 && h.since(h.process.leaderSince) >= quorum.LeaderlessLimit
}
