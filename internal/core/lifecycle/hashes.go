package lifecycle

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

const (
	// comparePeriod is how often the members' data is compared, or less often if that would take more
	// than one part in compareShare of the time.
	comparePeriod = 5 * time.Minute
	compareShare  = 200
	// compareLook is how often the leader looks for a member that has started since the last round.
	compareLook = 5 * time.Second
)

// comparing is the leader's part in finding data that differs. The planner acts on the results.
type comparing struct {
	// call is a survey while round is nil, and then the round of hashes.
	call  CallID
	round *Hash
	// began is when the first round did. No survey comes before lookAt, and a round is due at dueAt.
	began, lookAt, dueAt time.Time
}

func (m *Member) compareIfDue() {
	if c := &m.comparing; c.call == 0 && m.leads() && !m.now.Before(c.lookAt) && len(m.stored.Members.Voters()) > 1 {
		c.call, c.lookAt = m.survey(m.stored.Members, Ask{}), m.now.Add(compareLook)
	}
}

// compared takes the survey, or the hashes. A disagreement is acted on only if a second round finds it too.
func (m *Member) compared(peers []*member.Report) {
	c, self := &m.comparing, m.Report(m.now)
	if c.call = 0; c.round == nil {
		m.beginComparing(self, steadyVoters(append(peers, self), self))
	} else if quorum.Compare(self.Hash, self.Members.Voters(), peers).Split && !c.round.Order.Second {
		m.askForHashes(c.round.Voters, true)
	} else {
		took := m.now.Sub(c.began)
		*c = comparing{lookAt: m.now.Add(max(compareLook, 10*took)), dueAt: m.now.Add(max(comparePeriod, compareShare*took))}
	}
}

func (m *Member) beginComparing(self *member.Report, voters []*member.Report) {
	last := quorum.Compare(self.Hash, self.Members.Voters(), voters)
	doubted := last.Split || slices.Contains(self.Alarms, member.AlarmCorrupt)
	unheard := self.Hash.Round == "" || slices.ContainsFunc(voters, func(r *member.Report) bool {
		return r.Hash.Round != self.Hash.Round || r.Hash.Compacted != self.Hash.Compacted
	})
	if len(voters) > 1 && self.Leads() && (m.now.After(m.comparing.dueAt) || unheard || doubted && !last.Round.Second) {
		m.comparing.began = m.now
		m.askForHashes(slices.DeleteFunc(slices.Clone(self.Members), func(peer member.Peer) bool {
			return !slices.ContainsFunc(voters, func(r *member.Report) bool { return r.ID == peer.ID })
		}), doubted)
	}
}

func (m *Member) askForHashes(voters member.Peers, second bool) {
	round := Hash{member.HashOrder{Round: newID[member.RunID](m), Revision: m.status.Revision, Second: second}, voters}
	m.comparing.round, m.comparing.call = &round, m.call(round)
}

// steadyVoters are those that are healthy. There are none while a change is under way, which hashing
// would slow down, or while releases differ, which may hash differently.
func steadyVoters(all []*member.Report, self *member.Report) []*member.Report {
	if slices.ContainsFunc(all, func(r *member.Report) bool {
		return r.Turn != "" || r.Defragmenting || r.Late || r.Healthy() && (r.HealthyFor < compareLook || r.Version != self.Version)
	}) {
		return nil
	}
	return keep(all, func(r *member.Report) bool { return r.Healthy() && r.Token == self.Token && !r.Agentless })
}
