package sim

import (
	"slices"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// startOldCluster starts members that have no agents. Something restarts them, and nothing else.
func (w *world) startOldCluster(size int, plain bool) {
	spec := &w.store.spec
	spec.Adoption = pick(w, plan.AdoptDryRun, plan.AdoptJoin, plan.AdoptTakeOver, plan.AdoptTakeOver)
	template := fakeTemplate{flaw: sound, version: spec.Version, release: parseRelease(spec.Version)}
	w.etcd.format.minor = template.release.minor
	if !plain { // The old peers' CA serves until they have gone, and is then rotated away.
		w.store.authority = fakeAuthority{phase: member.Trusting, consent: true, adopted: true}
	}
	for i := range size {
		h := &fakeHome{world: w, old: true, name: member.Name("old-" + strconv.Itoa(i)), template: template, node: &fakeNode{}}
		h.peerURL = member.Address{Host: string(h.name), Port: member.DefaultPort}.PeerURL()
		peer := member.Peer{ID: member.ID(i + 1), Name: h.name, PeerURL: h.peerURL}
		if plain {
			peer.Listed = member.PlainURL(peer.PeerURL)
		}
		h.disk.fakeData = fakeData{hasWAL: true, of: w.etcd, member: peer.ID}
		w.etcd.members, w.homes, w.oldHomes = append(w.etcd.members, peer), append(w.homes, h), append(w.oldHomes, h)
		h.respawn()
	}
}

func isOld(h *fakeHome) bool { return h.old }

func (h *fakeHome) inMemberList() bool {
	return slices.ContainsFunc(h.etcd.members, func(p member.Peer) bool { return p.PeerURL == h.peerURL })
}

// superviseOld is whatever restarts an old member.
func (h *fakeHome) superviseOld() {
	h.later(h.within(3*time.Second), func() {
		if self, _ := h.peer(); h.process == nil {
			h.startEtcd(lifecycle.Launch{PlainPeer: self.Plain()})
		}
	})
}

var adoption = &member.Adoption{Endpoints: []string{"the old members"}}

func (s *fakeStore) adopting() bool {
	return s.spec.Adoption != "" && (s.Founding == nil || s.Founding.Progress.Adopting)
}

// lookAt is what an agent finds at an old member's endpoint.
func (h *fakeHome) lookAt(old *fakeHome) member.Report {
	if !old.up() || !old.process.hadLeader || old.apiSide != h.apiSide {
		return member.Report{State: member.Unreachable, Detail: string(old.name) + " does not answer"}
	}
	r := member.Report{
		State: member.Isolated, CheckedAt: h.wall(), Redialled: true, Agentless: true,
		Process: member.Process{Running: true, Version: old.template.version},
		Raft:    member.Raft{ClusterID: old.group().id, ID: old.disk.member, Leader: old.process.leader, Term: old.disk.term, Commit: old.disk.applied, Applied: old.disk.applied},
	}
	if old.healthy() {
		r.State, r.Name, r.Members = member.Serving, old.name, old.disk.members
	}
	return r
}

// checkOld is the agent asking the old members. A host learns of them from the record.
func (h *fakeHome) checkOld() {
	if len(h.oldHomes) == 0 || h.core == nil {
		return
	}
	var told *member.Adoption
	if h.store.adopting() {
		told = adoption
	}
	seen := lifecycle.SawOld{At: h.wall()}
	if len(h.core.OldEndpoints(told)) > 0 {
		for _, old := range h.oldHomes {
			seen.Reports = append(seen.Reports, h.lookAt(old))
		}
	}
	h.step(seen)
}

func (h *fakeHome) undialable() bool {
	peer, _ := h.peer()
	return h.process != nil && h.voter() && h.group() == h.etcd && h.process.plain != peer.Plain()
}

func (w *world) checkDialling() {
	if homes := w.homesThat((*fakeHome).undialable); len(homes) > 1 {
		w.violate(PeersCanDial, "neither %s nor %s listens as it is listed", homes[0].name, homes[1].name)
	}
}

func (e *fakeEtcd) dropMember(id member.ID) {
	e.members = slices.DeleteFunc(slices.Clone(e.members), func(p member.Peer) bool { return p.ID == id })
	if h := e.homeOf(id); h != nil && h.old {
		h.die()
		h.discarded, e.homes = true, e.homesThat(func(o *fakeHome) bool { return o != h })
	}
}

func (w *world) changeMode() {
	w.edit(func(spec *fakeSpec) {
		spec.Adoption = pick(w, plan.AdoptDryRun, plan.AdoptJoin, plan.AdoptJoin, plan.AdoptTakeOver, plan.AdoptTakeOver, plan.AdoptAbandon, plan.AdoptAbandon)
	})
}

// tendAdoption is what the planner's messages ask of a person.
func (w *world) tendAdoption() {
	if !w.store.adopting() || w.since(w.lastDone) < time.Minute {
		return
	}
	if lost := w.homesThat(func(h *fakeHome) bool { return h.old && h.lost() }); len(lost) > 0 && w.etcd.leader != nil {
		w.logf("a person removes %s", lost[0].name)
		w.count("a person removes an old member")
		w.etcd.dropMember(lost[0].disk.member)
		if w.etcd.changedAt = w.now; w.store.Founding == nil { // And takes it out of spec.adopt.endpoints.
			w.oldHomes = w.homesThat(isOld)
		}
	} else if w.decision.Reason == plan.ReasonAdoptionBlocked && w.store.spec.Adoption == plan.AdoptAbandon {
		w.edit(func(spec *fakeSpec) { spec.Adoption = plan.AdoptTakeOver })
	}
}

// abandoned reports whether the planner says that the old members are on their own.
func (w *world) abandoned() bool {
	return w.store.spec.Adoption == plan.AdoptAbandon && w.decision.Reason == plan.ReasonAdoptionHeld
}

// checkAdoption holds a step to the mode that it was planned under.
func (w *world) checkAdoption(s *survey, step plan.Step) {
	if founding := s.seen.Founding; s.spec.Adoption == "" || founding != nil && !founding.Progress.Adopting {
		return
	}
	switch step := step.(type) {
	case plan.Park:
		if s.seen.Founding != nil {
			w.violate(OldMembersKeepQuorum, "every new member is to stop while there are old ones")
		}
	case plan.ChangeMembership:
		h := w.etcd.homeOf(step.Order.ID)
		if s.spec.Adoption == plan.AdoptDryRun || h != nil && h.old && s.spec.Adoption != plan.AdoptTakeOver {
			w.violate(OldMembersStay, "the mode is %s, and the step is to %s", s.spec.Adoption, step)
		}
	}
}
