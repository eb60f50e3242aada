package lifecycle

import (
	"errors"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// Phase is how far a run of etcd has come. It only goes forward, and from any phase back to Down.
type Phase string

// The phases.
const (
	Down      Phase = "Down"      // no process; the errand Start leads to Loading
	Loading   Phase = "Loading"   // reads its database and replays its log, which may take any time
	Searching Phase = "Searching" // answers probes, and waits for its first commit, which takes a quorum
	Answering Phase = "Answering" // has answered on its client port, so that silence now means trouble
)

// StopMode is how etcd is stopped. A stop that is under way can be followed by one of a later mode.
type StopMode int

// The modes, from the gentlest.
const (
	NotStopping StopMode = iota
	// UntilRemoved sends the clients away as Gracefully does, and returns. etcd stops raft only when its last
	// stream has ended, so one that the agent keeps open lets the member vote for some seconds more.
	UntilRemoved
	// Gracefully has etcd send GOAWAY, and cuts lingering streams once no short call is in flight.
	Gracefully
	// WithCluster cuts the clients, and then backs up the last writes, since no peer will.
	WithCluster
	// AtOnce cuts the clients, and gives etcd a moment to close its files.
	AtOnce
	// Kill is for an etcd that would not notice anything gentler.
	Kill
)

func (s StopMode) String() string {
	return [...]string{"NotStopping", "UntilRemoved", "Gracefully", "WithCluster", "AtOnce", "Kill"}[s]
}

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
	// A refused gRPC client waits a second, and then longer the longer that it is refused.
	minRedial = 1500 * time.Millisecond
	maxRedial = 5 * time.Second
	// startSurvey bounds the question that a starting member puts to its peers, any of which may be down.
	startSurvey = 300 * time.Millisecond
)

// process is one run of etcd.
type process struct {
	run       member.RunID
	template  *member.Template
	plainPeer bool
	startedAt time.Time
	// redialAfter is how long clients may take to dial the member again once it serves.
	redialAfter time.Duration

	phase Phase
	stop  StopMode
	check check
	// caughtUp is set once it has been healthy, which takes a linearizable read.
	caughtUp bool
	// lastProof is when it was last known to follow a leader.
	lastProof time.Time
	// read is what its last read took, and lateUntil how long one that returned late vouches for it.
	read      time.Duration
	lateUntil time.Time
	gateError error
	hash      member.Hash
	wedge     wedgeDetector
	// peers are those last Heard, and nil until then.
	peers []*member.Report
	// exit awaits its end, and isolation the peers' word on whether its clients are better off elsewhere.
	exit, isolation CallID
}

// Etcd returns how far etcd has come, and how it is being stopped.
func (m *Member) Etcd() (Phase, StopMode) {
	if m.etcd == nil {
		return Down, NotStopping
	}
	return m.etcd.phase, m.etcd.stop
}

func (m *Member) runs(run member.RunID) bool { return m.etcd != nil && m.etcd.run == run }

// down reports whether no etcd runs, or is about to.
func (m *Member) down() bool {
	return m.etcd == nil && (m.errand == nil || m.errand.stage != Launching)
}

func (m *Member) isRemoved() bool { return m.trouble != nil && m.trouble.Removed }

func (m *Member) mayRun() bool {
	s := &m.stored
	return m.intent == Running && s.Grant != nil && s.Damage == nil && s.SupersededBy == 0 && !s.Parked && !s.standsBy() && !m.isRemoved()
}

func (m *Member) judgeDiskBeforeStart(found Result) error {
	switch grant := m.stored.Grant; {
	case m.wiped(): // The next look confirms it.
		m.startAt = m.now.Add(firstRetry)
		return errors.New("the disk is wiped")
	case m.template() == nil:
		return m.fail(Exit{Fault: member.Rejected, Detail: "the grant came with no template"})
	case found.Err != nil:
		return m.fail(Exit{Fault: member.Rejected, Detail: found.Err.Error()})
	case grant.Staged && !m.disk.HasWAL && found.Staged != grant.Token:
		return m.fail(Exit{Fault: member.Corrupt, Detail: errNotStaged.Error()})
	}
	return nil
}

// consultBeforeStart lets the member hear of a later epoch. A majority that was down during a recovery would
// otherwise serve its old data until a coordinator found it. A founder has nobody to ask.
func (m *Member) consultBeforeStart() CallID {
	switch grant := m.stored.Grant; {
	case m.disk.HasWAL: // One that was drained may have been removed since, which only fresh reports can tell.
		return m.survey(m.stored.Members, Ask{Limit: startSurvey, Fresh: m.stored.Maintenance != nil})
	case grant.Learner != 0:
		return m.survey(grant.Members, Ask{Fresh: true})
	}
	return 0
}

func (m *Member) judgePeersBeforeStart(peers []*member.Report) error {
	joins := !m.disk.HasWAL
	switch self, _ := m.currentMembers(peers).Find(m.stored.ID); {
	case (joins || m.stored.Maintenance != nil) && m.unlisted(peers):
		m.removed()
	case !joins:
	case self.ID == 0:
		return m.fail(Exit{Fault: member.Crashed, Detail: member.NoneToJoin})
	case self.Name != "" || !self.Learner:
		return m.fail(Exit{Fault: member.RolledBack, Detail: "this member has started before, and the disk has none of its data"})
	}
	return nil
}

// currentMembers is the member list as of a fresh survey, or nil if no healthy member of this epoch answered.
func (m *Member) currentMembers(peers []*member.Report) member.Peers {
	return quorum.Membership(keep(peers, func(r *member.Report) bool { return r.Healthy() && r.Token == m.stored.Grant.Token }))
}

// unlisted reports whether a fresh survey proves that the member has been removed.
func (m *Member) unlisted(peers []*member.Report) bool {
	members := m.currentMembers(peers)
	_, listed := members.Find(m.stored.ID)
	return members != nil && !listed
}

func (m *Member) launch(e *errand) error {
	if !m.mayRun() {
		return errors.New("etcd is no longer to run")
	}
	launch, members := Launch{Run: m.run, Template: *m.template()}, m.stored.Members
	if !m.disk.HasWAL {
		if launch.Grant = new(*m.stored.Grant); launch.Grant.Learner != 0 { // etcd refuses a stale member list.
			launch.Grant.Members = m.currentMembers(e.peers)
		}
		members = launch.Grant.Members
	}
	// It listens as it is listed, so that members which start together can dial each other.
	self, _ := members.Find(m.stored.ID)
	launch.PlainPeer = len(m.stored.Grant.Old) > 0 && self.Plain()
	e.launching = &process{run: m.run, template: m.template(), plainPeer: launch.PlainPeer, phase: Loading, redialAfter: minRedial}
	if launch.Grant == nil || launch.Grant.Staged {
		e.launching.redialAfter += min(m.now.Sub(m.stored.StoppedAt).Abs(), maxRedial-minRedial)
	}
	e.call = m.call(launch)
	return nil
}

func (m *Member) launched(e *errand, result Result) error {
	if result.Err != nil {
		return m.fail(Exit{Fault: result.Exit.Fault, Detail: result.Err.Error()})
	}
	m.etcd = e.launching
	m.etcd.startedAt, m.etcd.exit = m.now, m.call(AwaitExit{})
	return nil
}

// stop is the one way to end etcd. It returns zero if there is none, or a stop as firm is under way.
func (m *Member) stop(mode StopMode) CallID {
	if m.etcd == nil || m.etcd.stop >= mode {
		return 0
	}
	if m.etcd.stop = mode; mode <= Gracefully {
		m.setGate(GateClosed)
	} else {
		m.setGate(GateCut)
	}
	work := Stop{Mode: mode}
	if e := m.errand; e != nil && e.announced && mode <= Gracefully {
		work.Gates = m.servingGates(e.peers)
	}
	return m.call(work)
}

// haltIfBarred stops etcd under any errand. It takes no turn: the quorum that it breaks is the point.
func (m *Member) haltIfBarred() {
	switch {
	case m.stored.SupersededBy != 0 || m.stored.standsBy():
		m.stop(AtOnce)
	case m.intent == Halted || m.intent == Ending:
		m.stop(WithCluster)
	}
	if _, stop := m.Etcd(); m.down() || m.etcd != nil && stop < WithCluster { // The second has been told of an epoch that is not news.
		for _, ticket := range m.halting {
			m.ready.Answers = append(m.ready.Answers, Answer{Ticket: ticket, Durable: true})
		}
		m.halting = nil
	}
}

// exited takes an end that was asked for as no failure.
func (m *Member) exited(result Result) {
	stop := m.etcd.stop
	m.etcd, m.run = nil, newID[member.RunID](m)
	m.setGate(GateCut)
	m.looked(result.Disk)
	switch {
	case result.Exit.Removed:
		m.removed()
	case stop == NotStopping && !m.leaving():
		_ = m.fail(result.Exit)
	case stop <= Gracefully && !m.wiped():
		m.store(func(s *Stored) { s.StoppedAt = m.now })
	}
	if _, stage := m.Doing(); stage == SteppingBack || stage == Stopping || stage == Lingering {
		m.proceed(nil)
	}
}

func (m *Member) removed() { m.trouble = &Exit{Removed: true} }

// fail notes why etcd does not run, and returns that as an error.
func (m *Member) fail(exit Exit) error {
	m.warn("etcd is not running: %s: %s", exit.Fault, exit.Detail)
	if exit.Fault.Damages() && !m.wiped() {
		m.store(func(s *Stored) { s.Damage = &Damage{Fault: exit.Fault, Detail: exit.Detail} })
	}
	m.trouble, m.startAt = &exit, m.now.Add(min(firstRetry<<min(m.failures, 8), lastRetry))
	m.failures++
	return errors.New(exit.Detail)
}

// forgetTrouble gives the member a fresh start, once its template or its data is another.
func (m *Member) forgetTrouble() {
	m.run, m.trouble, m.failures, m.startAt = newID[member.RunID](m), nil, 0, time.Time{}
}
