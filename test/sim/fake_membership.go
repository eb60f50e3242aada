package sim

import (
	"errors"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// connectionAge is how old etcd wants connections to be before it changes the member list.
const connectionAge = 5 * time.Second

// bootstrap is etcd's first start on an empty disk. With no fault, it writes a WAL.
func (h *fakeHome) bootstrap(grant *member.Grant) member.Fault {
	if grant == nil || grant.Staged {
		return member.Crashed // It has no peer to join.
	}
	group := h.groupOf(grant.Token)
	isSelf := func(p member.Peer) bool { return p.PeerURL == h.peerURL }
	reachable := slices.ContainsFunc(h.homes, func(o *fakeHome) bool { return group.holds(o) && o.up() && o.raftSide == h.raftSide })
	// A founder's ID follows from its URL and the token, so a second start gets the same one.
	id := member.ID(1 + slices.IndexFunc(grant.Members, isSelf))
	_, published := group.published[id]
	switch listed := slices.IndexFunc(group.members, isSelf); {
	case grant.Learner == 0 && published && reachable:
		return member.RolledBack // "member has already been bootstrapped"
	case grant.Learner == 0:
		h.checkFounder(grant)
		for i := len(group.members); i < len(grant.Members) && len(group.published) == 0; i++ {
			group.members = append(group.members, member.Peer{ID: member.ID(i + 1), PeerURL: grant.Members[i].PeerURL})
		}
	case !reachable || listed < 0 || len(grant.Members) != len(group.members) || !h.joins(group.format):
		return member.Crashed
	default: // It takes whichever ID is listed at its URL.
		id = group.members[listed].ID
	}
	h.disk.of, h.disk.member = group, id
	h.checkFirstStart()
	return ""
}

// changeMembers applies an order if etcd's own rules allow it. They look at who has ever started and at
// who is connected, and not at who is about to stop.
func (e *fakeEtcd) changeMembers(order member.MembershipOrder, announcedAt time.Duration) error {
	target, listed := e.members.Find(order.ID)
	voters, started, connected := e.votersBesides(order.ID)
	switch {
	case order.Change == member.AddLearner:
		if err := e.addLearner(order.PeerURL, voters == 1 || majority(connected, voters+1)); err != nil {
			return err
		}
	case !listed:
		return errors.New("member not found")
	case order.Change == member.Secure:
		e.editPeer(order.ID, func(p *member.Peer) { p.Listed = "" })
		e.checkDialling()
	case order.Change == member.Promote:
		learner := e.homeOf(order.ID)
		if !target.Learner || learner == nil || 10*learner.disk.applied < 9*e.commitIndex() || !majority(started+1, voters+1) {
			return lifecycle.ErrLearnerBehind
		}
		e.editPeer(order.ID, func(p *member.Peer) { p.Learner = false })
	default:
		home := e.homeOf(order.ID)
		if !target.Learner && (!majority(started, voters) || home != nil && home.follows() && !majority(connected, voters)) {
			return lifecycle.ErrPeersTooNew
		}
		if home != nil && home.process != nil && home.process.clientless {
			e.count("removed while it votes")
		}
		e.dropMember(order.ID)
	}
	e.changedAt = e.now
	e.logf("etcd commits %s %s%s", order.Change, target.PeerURL, order.PeerURL)
	e.count("commit " + string(order.Change))
	e.checkChange(order, announcedAt)
	return nil
}

func (e *fakeEtcd) addLearner(listed string, connected bool) error {
	learner := member.Peer{ID: member.ID(0x100 + e.newID()), PeerURL: member.SecureURL(listed), Learner: true}
	if learner.PeerURL != listed {
		learner.Listed = listed
	}
	if slices.ContainsFunc(e.members, func(p member.Peer) bool { return p.Learner || p.PeerURL == learner.PeerURL }) {
		return errors.New("too many learners, or the URL is taken")
	} else if !connected {
		return lifecycle.ErrPeersTooNew
	}
	e.members = append(slices.Clone(e.members), learner)
	return nil
}

func (e *fakeEtcd) votersBesides(id member.ID) (voters, started, connected int) {
	for _, peer := range e.members {
		if peer.Learner || peer.ID == id {
			continue
		}
		voters++
		if peer.Name != "" {
			started++
		}
		if h := e.homeOf(peer.ID); h != nil && h.follows() && (h == e.leader || e.since(h.process.connectedAt) >= connectionAge) {
			connected++
		}
	}
	return voters, started, connected
}
