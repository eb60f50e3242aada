package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

const (
	// strandedPause is how long a member keeps leadership after it has had to take it back.
	strandedPause = 15 * time.Second
	// A transfer may wait for two syncs of the leader's and one of its successor's.
	syncsPerTransfer = 3
)

// stranded is the last hand-off that left a voter with no leader.
type stranded struct {
	why   error
	until time.Time
}

func (m *Member) leads() bool { return m.stored.ID != 0 && m.leader() == m.stored.ID }

// leader is whom etcd follows, as far as it has just said.
func (m *Member) leader() member.ID {
	if m.etcd == nil || !m.etcd.check.answered {
		return 0
	}
	return m.status.Leader
}

// mayHandOff says why a planned hand-off must wait.
func (m *Member) mayHandOff() error {
	if m.leads() && m.now.Before(m.stranded.until) {
		return Refusal(m.stranded.why.Error())
	}
	return nil
}

// handOff goes by the errand's latest survey. Only the gates that answered it are asked to hold.
func (m *Member) handOff(e *errand) error {
	self, peers := m.Report(m.now), e.peers
	voters := keep(peers, (*member.Report).Healthy)
	candidates := voters
	if order, ordered := e.Order.(member.HandOffOrder); ordered {
		self, peers = quorum.LeaderAmong(order.ForOld, self, peers)
		candidates = keep(peers, func(r *member.Report) bool { return r.ID == order.To && r.Healthy() && r.Turn != member.TurnAnnounced })
		if err := cmp.Or(m.mayHandOff(), mayYield(self, order.To, candidates)); err != nil {
			return err
		}
	} else if e.kind == StepDown {
		// Behind a slow leader, no follower may pass a read in time.
		voters = keep(peers, func(r *member.Report) bool {
			return m.followedBy(r) && !r.Learner && (r.Healthy() || r.State == member.Isolated)
		})
		self.Leader, candidates = self.ID, keep(voters, func(r *member.Report) bool {
			return !r.IsSlow() && r.Turn != member.TurnAnnounced && quorum.Following(r, voters) == len(voters)
		})
	}
	if self.Leads() && len(candidates) > 0 {
		e.successor = slices.MinFunc(candidates, func(a, b *member.Report) int { return compareSuccessors(a, b, voters) })
		e.call = m.call(HandOff{From: self.ID, To: e.successor.ID, Gates: m.gatesOf(self, peers), Longer: syncsPerTransfer * max(self.Pace.Sync, e.successor.Pace.Sync)})
	}
	return nil
}

func mayYield(leader *member.Report, to member.ID, candidates []*member.Report) error {
	switch {
	case !leader.Leads():
		return refuse("%s is not the leader", leader.Name)
	case len(candidates) == 0:
		return refuse("the successor %s is not healthy, or is about to leave", to)
	}
	return nil
}

func (m *Member) handedOff(e *errand, err error) error {
	if err == nil {
		m.note("handed off leadership to %s", e.successor.Name)
		return nil
	}
	if err = fmt.Errorf("%s did not take over: %w", e.successor.Name, err); e.kind == LastCall || e.kind == Abandon || e.kind == StepDown {
		m.warn("%v", err)
		return nil
	}
	return err
}

// verify returns zero if there was no hand-off, or one to or from a member with no agent, which cannot be undone.
func (m *Member) verify(e *errand) CallID {
	if order, _ := e.Order.(member.HandOffOrder); e.successor == nil || e.successor.Agentless || order.ForOld {
		return 0
	}
	return m.survey(m.knownMembers(), Ask{Fresh: true})
}

// verified counts only the voters that follow the successor. All that was known of them is that they reach this member.
func (m *Member) verified(e *errand, peers []*member.Report) error {
	follows := func(r *member.Report) bool { return r.Healthy() && r.Leader == e.successor.ID }
	lost := keep(peers, func(r *member.Report) bool {
		return !follows(r) && slices.ContainsFunc(e.peers, func(before *member.Report) bool { return before.ID == r.ID && before.Prompt() && !before.IsSlow() })
	})
	var unsafe error
	if e.may != nil {
		if unsafe = quorum.Count(m.knownMembers(), keep(peers, follows)).CheckStop(m.stored.ID); unsafe == nil {
			return nil
		}
	}
	switch {
	case len(lost) > 0 && slices.ContainsFunc(peers, func(r *member.Report) bool { return r.ID == e.successor.ID && r.Leads() && r.Prompt() }):
		m.stranded = stranded{fmt.Errorf("%s did not follow %s when that led; check the network between them", lost[0].Name, e.successor.Name), m.now.Add(strandedPause)}
		e.stages = append([]Stage{TakingBack}, e.stages...)
	case unsafe != nil:
		return refuse("after the hand-off, %v", unsafe)
	}
	return nil
}

// takeBack gives the turn up first, since leadership goes to no member that has one.
func (m *Member) takeBack(e *errand) CallID {
	m.warn("taking leadership back: %v", m.stranded.why)
	e.announced, e.leaving = false, false
	leader := addressesOf(m.knownMembers(), func(peer member.Peer) bool { return peer.ID == e.successor.ID })
	return m.call(AskToLead{Agents: leader, Order: member.HandOffOrder{To: m.stored.ID}})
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

// compareSuccessors prefers a member that the most voters reach, then one that is not slow, then one that is not
// about to leave, then one that serves, then the most caught up.
func compareSuccessors(a, b *member.Report, voters []*member.Report) int {
	rank := func(r *member.Report) int {
		switch {
		case r.Shunned() || r.Late:
			return 3
		case r.Turn != "":
			return 2
		case r.State != member.Serving:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(quorum.Following(b, voters), quorum.Following(a, voters)), cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Applied, a.Applied))
}
