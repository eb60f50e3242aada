package lifecycle

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

const (
	// isolationTimeouts is how many election timeouts a member may be without a leader before its clients are cut.
	isolationTimeouts = 3
	// isolationSurvey bounds the question to the peers, which a partition leaves unanswered.
	isolationSurvey = 400 * time.Millisecond
	// shedPatience is the further time that a member gets to be found slow, and to move its clients in good order.
	shedPatience = 7 * time.Second
)

func (m *Member) setGate(gate Gate) { m.gate, m.ready.Gate = gate, gate }

func (m *Member) openGateIfFit() {
	if m.gate != GateOpen && m.Current() && m.stored.Grant != nil && m.etcd.stop == NotStopping && m.etcd.gateError == nil &&
		!m.leaving() && !m.stored.InMaintenance(m.now) && m.stored.Defragment == nil && !m.sealed(m.now) && !m.stored.Grant.Closed && !m.sheds() {
		m.setGate(GateOpen)
	}
}

// gateFailed leaves the next try to the next check.
func (m *Member) gateFailed(err error) {
	if m.gate = GateClosed; m.etcd != nil {
		m.etcd.gateError = err
	}
}

// isolated reports whether the member has clients, and has been without a leader for longer than an election.
func (m *Member) isolated() bool {
	p := m.etcd
	limit := isolationTimeouts * p.template.ElectionTimeout()
	if m.mayShedSoon() {
		limit += shedPatience
	}
	return m.gate == GateOpen && !m.status.Learner && !m.leaving() && !m.defragmenting() && !p.check.current && m.now.Sub(p.lastProof) > limit
}

func (m *Member) askIfIsolated() {
	switch {
	case !m.isolated() || m.etcd.isolation != 0:
	case m.etcd.check.frozen:
		m.cutClients()
	default:
		m.etcd.isolation = m.survey(m.stored.Members, Ask{Limit: isolationSurvey})
	}
}

func (m *Member) cutIfBetterElsewhere(peers []*member.Report) {
	self := m.Report(m.now)
	self.Leader = m.status.Leader // An etcd that does not answer may only be waiting for its disk.
	if m.etcd.isolation = 0; m.isolated() && !nowhereBetter(self, peers) {
		m.cutClients()
	}
}

func (m *Member) cutClients() {
	m.warn("cutting the clients, so that they move to a member with a leader")
	m.setGate(GateCut)
}

func nowhereBetter(self *member.Report, peers []*member.Report) bool {
	// One that has a leader may only be slow, and then so may its peers' answers. Its clients stay, unless
	// a peer is seen to do better.
	return mostLackALeader(self, peers) || self.Leader != 0 && !slices.ContainsFunc(peers, (*member.Report).Prompt)
}

func mostLackALeader(self *member.Report, peers []*member.Report) bool {
	lacking := 1
	for _, peer := range peers {
		if !peer.Healthy() && peer.State != member.Draining {
			lacking++
		}
	}
	// A member that does have a leader is somewhere better, whatever the count.
	return lacking > len(peers) && lacking >= quorum.Of(len(self.Members.Voters()))
}
