package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

func (m *Member) leads() bool { return m.stored.ID != 0 && m.leader() == m.stored.ID }

// leader is whom etcd follows, as far as it has just said.
func (m *Member) leader() member.ID {
	if m.etcd == nil || !m.etcd.check.answered {
		return 0
	}
	return m.status.Leader
}

// handOff goes by the errand's latest survey. Only the gates that answered it are asked to hold.
func (m *Member) handOff(e *errand) error {
	self, peers := m.Report(m.now), e.peers
	candidates := keep(peers, (*member.Report).Healthy)
	if order, ordered := e.Order.(member.HandOffOrder); ordered {
		self, peers = quorum.LeaderAmong(order.ForOld, self, peers)
		candidates = keep(peers, func(r *member.Report) bool { return r.ID == order.To && r.Healthy() && r.Turn == "" })
		if !self.Leads() {
			return refuse("%s is not the leader", self.Name)
		} else if len(candidates) == 0 {
			return refuse("the successor %s is not healthy, or is about to leave", order.To)
		}
	}
	if self.Leads() && len(candidates) > 0 {
		e.successor = slices.MinFunc(candidates, compareSuccessors)
		e.call = m.call(HandOff{From: self.ID, To: e.successor.ID, Gates: m.gatesOf(self, peers)})
	}
	return nil
}

func (m *Member) handedOff(e *errand, err error) error {
	if err == nil {
		m.note("handed off leadership to %s", e.successor.Name)
		return nil
	}
	if err = fmt.Errorf("%s did not take over: %w", e.successor.Name, err); e.kind == LastCall || e.kind == Abandon {
		m.warn("%v", err)
		return nil
	}
	return err
}

// gatesOf lists the other agents whose members follow the leader.
func (m *Member) gatesOf(leader *member.Report, peers []*member.Report) []member.Address {
	return addressesOf(leader.Members, func(entry member.Peer) bool {
		return !entry.Learner && slices.ContainsFunc(peers, func(r *member.Report) bool {
			return r.ID == entry.ID && r.Leader == leader.ID && !r.Agentless && r.Name != m.config.Name
		})
	})
}

func (m *Member) servingGates(peers []*member.Report) []member.Address {
	return addressesOf(m.knownMembers(), func(entry member.Peer) bool {
		return slices.ContainsFunc(peers, func(r *member.Report) bool {
			return r != nil && r.ID == entry.ID && r.State == member.Serving && !r.Agentless && r.Name != m.config.Name
		})
	})
}

// compareSuccessors prefers a member that is not about to leave, then one that serves, then the most caught up.
func compareSuccessors(a, b *member.Report) int {
	rank := func(r *member.Report) int {
		switch {
		case r.Turn != "":
			return 2
		case r.State != member.Serving:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Applied, a.Applied))
}
