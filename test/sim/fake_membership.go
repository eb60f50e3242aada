package sim

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// connectionAge is how old etcd wants connections to be before it changes the member list.
const connectionAge = 5 * time.Second

// bootstrap is etcd's first start on an empty disk, and reports whether it writes a WAL.
func (h *fakeHome) bootstrap() bool {
	grant := h.disk.grant
	if grant.Learner == 0 {
		// A founder's ID follows from its URL and the token, so a second start gets the same one.
		id := member.ID(1 + slices.IndexFunc(grant.Members, func(p member.Peer) bool { return p.PeerURL == h.peerURL }))
		_, published := h.etcd.published[id]
		if id == 0 || published && slices.ContainsFunc(h.homes, func(o *fakeHome) bool { return o.up() && o.raftSide == h.raftSide }) {
			return false // "member has already been bootstrapped"
		}
		h.checkFounder(grant)
		h.disk.member = id
		if len(h.etcd.members) == 0 {
			for i, founder := range grant.Members {
				h.etcd.members = append(h.etcd.members, member.Peer{ID: member.ID(i + 1), PeerURL: founder.PeerURL})
			}
		}
	}
	h.checkFirstStart()
	return true
}

// changeMembers applies an order if etcd's own rules allow it. They look at who has ever started and at
// who is connected, and not at who is about to stop.
func (w *world) changeMembers(order member.MembershipOrder, announcedAt time.Duration) {
	target, listed := w.etcd.members.Find(order.ID)
	voters, started, connected := w.votersBesides(order.ID)
	switch {
	case order.Change == member.AddLearner:
		learner := w.newLearner(order.PeerURL)
		taken := slices.ContainsFunc(w.etcd.members, func(p member.Peer) bool { return p.Learner || p.PeerURL == learner.PeerURL })
		if taken || voters > 1 && !majority(connected, voters+1) {
			return
		}
		w.etcd.members = append(slices.Clone(w.etcd.members), learner)
	case !listed:
		return
	case order.Change == member.Secure:
		w.editPeer(order.ID, func(p *member.Peer) { p.Listed = "" })
		w.checkDialling()
	case order.Change == member.Promote:
		learner := w.homeOf(order.ID)
		if !target.Learner || learner == nil || 10*learner.disk.applied < 9*w.commitIndex() || !majority(started+1, voters+1) {
			return
		}
		w.editPeer(order.ID, func(p *member.Peer) { p.Learner = false })
	default:
		home := w.homeOf(order.ID)
		if !target.Learner && (!majority(started, voters) || home != nil && home.follows() && !majority(connected, voters)) {
			return
		}
		if home != nil && home.clientless {
			w.count("removed while it votes")
		}
		w.dropMember(order.ID)
	}
	w.etcd.changedAt = w.now
	w.logf("etcd commits %s %s%s", order.Change, target.PeerURL, order.PeerURL)
	w.count("commit " + string(order.Change))
	w.checkChange(order, announcedAt)
}

func (w *world) newLearner(listed string) member.Peer {
	learner := member.Peer{ID: member.ID(0x100 + w.newID()), PeerURL: member.SecureURL(listed), Learner: true}
	if learner.PeerURL != listed {
		learner.Listed = listed
	}
	return learner
}

func (w *world) votersBesides(id member.ID) (voters, started, connected int) {
	for _, peer := range w.etcd.members {
		if peer.Learner || peer.ID == id {
			continue
		}
		voters++
		if peer.Name != "" {
			started++
		}
		if h := w.homeOf(peer.ID); h != nil && h.follows() && (h == w.etcd.leader || w.since(h.process.connectedAt) >= connectionAge) {
			connected++
		}
	}
	return voters, started, connected
}
