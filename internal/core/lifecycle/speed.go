package lifecycle

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/pace"
	"quorate.dev/quorate/internal/core/quorum"
)

const (
	// paceLife is how long figures are reported if no more come.
	paceLife = 3 * CheckPeriod
	// paceSurvey leaves time for an answer over a slow link, and ends before the next figures.
	paceSurvey = 800 * time.Millisecond
	// missLimit is how many probes in a row a peer must miss to count as unreached.
	missLimit = 2
	// A lossy link is quick between its losses, so each round trip counts for a quarter of an average. One pause
	// must not outweigh the rest, and counts for no more than lossCap.
	lossCap = 300 * time.Millisecond
	// persistence is how long the peers must show a need before the member acts on it.
	persistence = 3 * time.Second
	// An attempt to step down holds every client for a moment, so each that follows another waits twice as long.
	firstStepDownPause, lastStepDownPause = 2 * time.Second, time.Minute
)

// speed is all that the member knows of its own pace and of its links, but for the verdict, which is stored.
type speed struct {
	latest Measured
	pace   member.Pace
	links  map[member.ID]link
	judge  pace.Judge
	// survey awaits the peers' figures, and peers are the last that came.
	survey CallID
	peers  []*member.Report
	// aloneSince is set while no other member is seen to go on serving, and stuckSince while a snapshot that this one
	// sends is not seen to arrive.
	aloneSince, stuckSince time.Time
	stepDownAt             time.Time
	stepDownPause          time.Duration
}

type link struct {
	average time.Duration
	misses  int
}

// Probed lists the peers whose raft ports are to be Measured.
func (m *Member) Probed() member.Peers {
	return slices.DeleteFunc(slices.Clone(m.stored.Members), func(peer member.Peer) bool { return peer.ID == m.stored.ID || m.isOld(peer.ID) || peer.Plain() })
}

func (m *Member) paced(figures Measured) {
	if !m.runs(figures.Run) {
		return
	}
	s := &m.speed
	s.latest, s.pace = figures, member.Pace{Sync: figures.Sync, Read: m.etcd.read}
	s.pace.RoundTrip = m.noteRoundTrips(figures.RoundTrips)
	switch {
	case s.survey != 0:
	case m.slow() || pace.Notable(s.pace) || len(figures.Sending) > 0:
		s.survey = m.survey(m.stored.Members, Ask{Limit: paceSurvey})
	default:
		m.weigh(nil)
	}
}

// noteRoundTrips returns the time to the nearest voters that make a quorum with this one.
func (m *Member) noteRoundTrips(trips map[member.ID]time.Duration) time.Duration {
	before, voters := m.speed.links, m.stored.Members.Voters()
	m.speed.links = make(map[member.ID]link, len(trips))
	var figures []time.Duration
	for id, took := range trips {
		l := before[id]
		if l.misses++; took > 0 {
			l = link{average: (3*l.average + min(took, lossCap)) / 4}
		}
		if m.speed.links[id] = l; l.misses < missLimit && l.average > 0 && slices.Contains(voters, id) {
			figures = append(figures, max(took, l.average))
		}
	}
	slices.Sort(figures)
	if needed := quorum.Of(len(voters)) - 1; needed > 0 && len(figures) >= needed {
		return figures[needed-1]
	}
	return 0
}

// weigh takes the peers' reports, if the member's own figures called for any.
func (m *Member) weigh(peers []*member.Report) {
	s, voters := &m.speed, m.stored.Members.Voters()
	if s.survey = 0; m.etcd == nil || m.stored.Grant == nil {
		return
	}
	s.peers = keep(peers, func(r *member.Report) bool { return r.Token == m.stored.Grant.Token })
	// One that wants to exit is waiting for another to take its clients.
	relieved := slices.ContainsFunc(s.peers, func(r *member.Report) bool { return r.State == member.Serving && r.Turn != member.TurnWanted })
	s.aloneSince = since(s.aloneSince, m.slow() && m.Current() && !relieved, m.now)
	s.stuckSince = since(s.stuckSince, slices.ContainsFunc(s.peers, m.awaitsInVain), m.now)

	sample := pace.Sample{Own: s.pace, Quorum: quorum.Of(len(voters)), Excused: m.excused()}
	for _, peer := range keep(s.peers, func(r *member.Report) bool { return r.Leader != 0 && slices.Contains(voters, r.ID) }) {
		sample.Others = append(sample.Others, peer.Pace)
	}
	verdict := s.judge.Weigh(m.now, m.stored.Slow, sample)
	if len(voters) < 3 { // No minority can stand out any more.
		verdict = member.Slowness{}
	}
	m.setVerdict(verdict)
	if !m.stored.KeptPace && !m.slow() && s.judge.KeepsPace() {
		m.store(func(s *Stored) { s.KeptPace = true })
	}
}

// excused holds for a member that does extra work, and for one that is on its way to serving, and has a backlog.
func (m *Member) excused() bool {
	return m.speed.latest.Busy || m.etcd.check.copying || m.defragmenting() || m.leaving() || m.gate != GateOpen && !m.condition().healthy()
}

// setVerdict does not wait for the disk, which may be what is slow.
func (m *Member) setVerdict(verdict member.Slowness) {
	switch {
	case verdict == m.stored.Slow:
		return
	case verdict.Cause == "":
		m.note("it no longer counts as slow")
	default:
		m.warn("it is slow: %s", verdict)
	}
	m.store(func(s *Stored) { s.Slow = verdict })
}

func (m *Member) slow() bool { return m.stored.Slow.Cause != "" }

func (m *Member) tolerant() bool { return m.inForce().TolerateSlowness }

// sheds reports whether the gate is to be closed for slowness. A slow member is better than none.
func (m *Member) sheds() bool {
	return m.slow() && !m.tolerant() && age(m.speed.aloneSince, m.now) < persistence
}

// mayShedSoon reports whether the member's clients are likely to be moved in good order, if they are not cut first.
func (m *Member) mayShedSoon() bool {
	j := &m.speed.judge
	return !m.tolerant() && m.status.Leader != 0 && (m.slow() || j.Suspects(member.SlowSyncs) || j.Suspects(member.SlowRoundTrips))
}

// awaitsInVain reports whether this member's etcd sends a snapshot that the peer does not get, although the
// network is whole. etcd sends with no time limit, over a kept connection that may lead to a pod that is gone, and
// sends the peer nothing else meanwhile. The next leader starts over.
func (m *Member) awaitsInVain(peer *member.Report) bool {
	return slices.Contains(m.speed.latest.Sending, peer.ID) && peer.GetsNoSnapshot && m.speed.links[peer.ID].misses == 0
}

// shouldStepDown goes by the peers' word too, since an etcd on a slow disk may be unable to say that it leads.
func (m *Member) shouldStepDown() bool {
	s := &m.speed
	if m.etcd == nil || m.etcd.stop != NotStopping || m.now.Before(s.stepDownAt) || (!m.slow() || m.tolerant()) && age(s.stuckSince, m.now) < persistence {
		return false
	}
	return slices.ContainsFunc(s.peers, m.followedBy)
}

func (m *Member) followedBy(peer *member.Report) bool { return peer.Leader == m.stored.ID }

func (m *Member) prepareToStepDown() {
	s := &m.speed
	if age(s.stuckSince, m.now) >= persistence {
		m.warn("a snapshot that it sends does not arrive, so another member is to lead")
	}
	if m.now.Sub(s.stepDownAt) > lastStepDownPause {
		s.stepDownPause = 0
	}
	s.stepDownPause = min(max(firstStepDownPause, 2*s.stepDownPause), lastStepDownPause)
	s.stepDownAt, s.stuckSince, s.peers = m.now.Add(s.stepDownPause), time.Time{}, nil
}

// pardon is a person's word that the member is to serve. It is judged afresh.
func (m *Member) pardon() {
	if m.slow() {
		m.speed.judge.Lift(m.now)
		m.setVerdict(member.Slowness{})
	}
}

func (m *Member) reportSpeed(r *member.Report, now time.Time) {
	s := &m.speed
	if r.Slow = m.stored.Slow; m.slow() {
		r.SlowFor, r.Tolerated, r.Mending, r.NeverFast = now.Sub(r.Slow.Since), m.tolerant(), s.judge.KeepsPace(), !m.stored.KeptPace
		r.Shed = m.sheds() && r.State == member.Maintenance && !r.Drained
	}
	if !m.runs(s.latest.Run) || now.Sub(s.latest.At) > paceLife {
		return
	}
	r.Pace, r.Strained, r.GetsNoSnapshot = s.pace, s.judge.Strained(), s.latest.ReceivesNothing && !m.Current()
	for id, l := range s.links {
		if l.misses >= missLimit {
			r.Unreached = append(r.Unreached, id)
		}
	}
	slices.Sort(r.Unreached)
}
