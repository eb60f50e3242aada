package sim

import (
	"slices"
	"strconv"
	"time"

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
		h.disk = fakeDisk{grant: &member.Grant{}, hasWAL: true, member: peer.ID}
		w.etcd.members, w.homes = append(w.etcd.members, peer), append(w.homes, h)
		h.respawn()
	}
}

func isOld(h *fakeHome) bool { return h.old }

func (h *fakeHome) listed() bool {
	return slices.ContainsFunc(h.etcd.members, func(p member.Peer) bool { return p.PeerURL == h.peerURL })
}

// watchesOld reports whether the agent knows the old members' endpoints. A host has them from the record.
func (h *fakeHome) watchesOld() bool {
	return h.template.adopting || !h.kubernetes && h.store.adopting()
}

func (s *fakeStore) adopting() bool {
	return s.spec.Adoption != "" && (s.founding == nil || s.founding.Progress.Adopting)
}

// lookAt is what an agent finds at an old member's endpoint.
func (h *fakeHome) lookAt(old *fakeHome) member.Report {
	if !old.up() || !old.process.hadLeader || old.apiSide != h.apiSide {
		return member.Report{State: member.Unreachable, Detail: string(old.name) + " does not answer"}
	}
	r := member.Report{
		State: member.Isolated, CheckedAt: time.Time{}.Add(h.now), Redialled: true, Agentless: true,
		Process: member.Process{Running: true, Version: old.template.version},
		Raft:    member.Raft{ClusterID: clusterID, ID: old.disk.member, Leader: old.process.leader, Term: old.disk.term, Commit: old.disk.applied, Applied: old.disk.applied},
	}
	if old.healthy() {
		r.State, r.Name, r.Members = member.Serving, old.name, old.disk.members
	}
	return r
}

func (h *fakeHome) reportOld(r *member.Report) {
	for _, o := range h.homes {
		if o.old && h.watchesOld() {
			r.Old = append(r.Old, h.lookAt(o))
		}
	}
}

// reaches reports whether the agent can ask the member how it is.
func (h *fakeHome) reaches(o *fakeHome) bool {
	return o.answers(h.apiSide) || o.old && h.watchesOld() && o.apiSide == h.apiSide
}

// read is nil if there is no answer.
func (h *fakeHome) read(peer *fakeHome) *member.Report {
	if !peer.old {
		return peer.report(h.apiSide)
	}
	if r := h.lookAt(peer); r.ID != 0 && h.watchesOld() {
		if h.disk.grant != nil {
			r.Token = h.disk.grant.Token
		}
		return &r
	}
	return nil
}

// actsFor returns the leader, if this agent is its own or stands in for an old one.
func (h *fakeHome) actsFor(forOld bool) *fakeHome {
	if leader := h.etcd.leader; leader == h || forOld && leader != nil && leader.old && h.reaches(leader) {
		return leader
	}
	return nil
}

// listensPlain goes by the member list that the agent has stored or, for a first start, has just fetched.
func (h *fakeHome) listensPlain() bool {
	members := h.disk.members
	if !h.disk.hasWAL || h.old {
		members = h.etcd.members
	}
	self, _ := members.Find(h.disk.member)
	return self.Plain()
}

func (h *fakeHome) undialable() bool {
	peer, _ := h.peer()
	return h.process != nil && h.voter() && h.process.plain != peer.Plain()
}

func (w *world) checkDialling() {
	if homes := w.homesThat((*fakeHome).undialable); len(homes) > 1 {
		w.violate(PeersCanDial, "neither %s nor %s listens as it is listed", homes[0].name, homes[1].name)
	}
}

func (w *world) dropMember(id member.ID) {
	w.etcd.members = slices.DeleteFunc(slices.Clone(w.etcd.members), func(p member.Peer) bool { return p.ID == id })
	if h := w.homeOf(id); h != nil && h.old {
		h.discarded, h.fakeAgent = true, fakeAgent{}
		w.homes = w.homesThat(func(o *fakeHome) bool { return o != h })
	}
}

func (w *world) changeMode() {
	w.edit(func(spec *fakeSpec) {
		spec.Adoption = pick(w, plan.AdoptDryRun, plan.AdoptJoin, plan.AdoptJoin, plan.AdoptTakeOver, plan.AdoptTakeOver, plan.AdoptAbandon, plan.AdoptAbandon)
	})
}

// tendAdoption is what the planner's messages ask of a person.
func (w *world) tendAdoption() {
	if !w.store.adopting() || w.since(w.lastAct) < time.Minute {
		return
	}
	if lost := w.homesThat(func(h *fakeHome) bool { return h.old && h.lost() }); len(lost) > 0 && w.etcd.leader != nil {
		w.logf("a person removes %s", lost[0].name)
		w.count("a person removes an old member")
		w.dropMember(lost[0].disk.member)
		w.etcd.changedAt = w.now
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
		h := w.homeOf(step.Order.ID)
		if s.spec.Adoption == plan.AdoptDryRun || h != nil && h.old && s.spec.Adoption != plan.AdoptTakeOver {
			w.violate(OldMembersStay, "the mode is %s, and the step is to %s", s.spec.Adoption, step)
		}
	}
}
