package lifecycle

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// CheckPeriod is the pace of a member at rest. Every probe and cached report rests on that one check.
	CheckPeriod = time.Second
	// A member on its way to serving is checked more often, and most often at first.
	eagerPeriod   = 20 * time.Millisecond
	eagerFor      = 5 * time.Second
	patientPeriod = 200 * time.Millisecond
	// staleCheck is an age that the last check reaches only if the agent itself has stood still.
	staleCheck = 5 * time.Second
	// CheckLimit is how long a check waits for etcd.
	CheckLimit = time.Second
	// LateLimit is how long a check's read goes on after that. It is etcd's own limit for a request.
	LateLimit = 7 * time.Second
	// lateMargin is how much longer than the last late read the next may take.
	lateMargin = 2 * time.Second
)

// check is what the latest Checked has shown of a run.
type check struct {
	// answered is set if etcd gave its status, and current if it then passed a linearizable read.
	answered, current bool
	// behind is set if reads time out only because etcd has yet to apply what it has received.
	behind bool
	// copying is set if it is silent because it defragments, for the agent or for anyone else.
	copying, frozen bool
	// late is set if it counts as answered and current only because an earlier read has returned late.
	late    bool
	noSpace bool
}

// NextCheck is how long the next Checked may wait.
func (m *Member) NextCheck(now time.Time) time.Duration {
	switch {
	case m.etcd == nil || m.condition().healthy() && m.stored.Defragment == nil:
		return CheckPeriod
	case now.Sub(m.clocks.stateSince) < eagerFor:
		return eagerPeriod
	}
	return patientPeriod
}

// Current reports whether etcd passed a linearizable read at its last check.
func (m *Member) Current() bool { return m.etcd != nil && m.etcd.check.current }

func (m *Member) checked(c Checked) {
	if c.At.Before(m.clocks.checkedAt) {
		return
	}
	// A stopping etcd takes no calls, which says nothing of its vote.
	if m.clocks.checkedAt = c.At; !m.runs(c.Run) || m.etcd.stop != NotStopping {
		return
	}
	p := m.etcd
	if c.Alive && p.phase == Loading {
		p.phase, m.trouble = Searching, nil
	}
	p.check = check{answered: c.Status != nil, current: c.Members != nil, frozen: c.Effort.Frozen, noSpace: c.NoSpace}
	if c.Status != nil {
		p.check.behind = !p.check.current && c.Status.Applied > m.status.Applied && c.Status.Commit > c.Status.Applied
		if c.Status.Leader == 0 && c.Status.Commit > m.status.Commit { // It had a leader while the agent was not looking.
			m.clocks.leaderSince = m.now
		}
		if c.Status.Leader == 0 { // A read from before says nothing of the next leader.
			p.lateUntil = time.Time{}
		}
		p.phase, m.status = Answering, *c.Status
		m.remember(c.Members)
	} else {
		p.check.copying = p.phase == Answering && (c.Copying || m.defragmenting())
	}
	if p.check.current || p.check.copying || p.check.behind {
		p.lastProof = m.now
	}
	if p.read = 0; p.phase == Answering && m.status.Leader != 0 && !m.status.Learner {
		p.read = max(m.now.Sub(c.At), time.Microsecond)
	}
	m.allowForSlowness()
	p.gateError = nil
	m.killIfWedged(c.Effort)
	m.askIfIsolated()
	m.compareIfDue()
}

// answeredLate takes a read that returns at all as proof that the member follows a leader and applies its log.
// It is then slow, and not down.
func (m *Member) answeredLate(c AnsweredLate) {
	if !m.runs(c.Run) || m.etcd.stop != NotStopping || m.etcd.phase != Answering || c.Members == nil {
		return
	}
	p := m.etcd
	p.lastProof, p.lateUntil = m.now, m.now.Add(m.now.Sub(c.At)+lateMargin)
	if p.check.current && !p.check.late {
		return
	}
	if c.Status.Term > m.status.Term || c.Status.Term == m.status.Term && c.Status.Applied > m.status.Applied && m.status.Leader != 0 {
		m.status = *c.Status
	}
	m.remember(c.Members)
	m.allowForSlowness()
}

func (m *Member) allowForSlowness() {
	p := m.etcd
	if c := &p.check; !c.current && m.now.Before(p.lateUntil) && m.status.Leader != 0 && !c.frozen && !c.copying {
		c.answered, c.current, c.behind, c.late = true, true, false, true
	}
}

func (m *Member) defragmenting() bool { return m.errand != nil && m.errand.stage == Defragmenting }

// remember stores who the member and its peers are, for when etcd cannot say.
func (m *Member) remember(members member.Peers) {
	s := &m.stored
	if members == nil {
		members = s.Members
	}
	if !s.Spent { // A look from before etcd wrote its WAL must not pass for a wipe.
		m.disk.At, m.disk.HasWAL = m.now, true
	}
	if !s.Spent || s.ID != m.status.ID || s.ClusterID != m.status.ClusterID || !slices.Equal(members, s.Members) {
		m.store(func(s *Stored) {
			s.Spent, s.ID, s.ClusterID, s.Members = true, m.status.ID, m.status.ClusterID, members
		})
	}
}
