package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// Stage is how far an errand has come. Each leads to the next of its errand's route. An error ends the
// errand, and up to TakingBack leaves the member as it was.
type Stage string

// The stages.
const (
	// Looking reads the disk and finds etcd's binary. It ends an errand that they rule out.
	Looking Stage = "Looking"
	// Consulting reads the peers, for an errand that takes no turn. It ends one that they rule out.
	Consulting Stage = "Consulting"
	// Inquiring asks the backup store whether the epoch has ended, before a start that no peer vouches for. A store
	// that does not answer stops nothing.
	Inquiring Stage = "Inquiring"

	// Asking judges the peers' cached reports. An announcement makes others withdraw, so none is made while
	// the answer is plainly no. A member whose etcd cannot be voting skips from here to after HandingOff.
	Asking Stage = "Asking"
	// Announced shows the turn in the member's report, and only then judges fresh reports. If they allow
	// it, the member has the turn until its errand ends.
	Announced Stage = "Announced"
	// SteppingBack is unready, and serves for as long as load balancers need to notice.
	SteppingBack Stage = "SteppingBack"
	// Confirming judges fresh reports again: another member may have failed meanwhile.
	Confirming Stage = "Confirming"
	// HandingOff moves leadership away, if the member leads and another is healthy.
	HandingOff Stage = "HandingOff"

	// Verifying judges fresh reports once more, if leadership has moved: a voter may be unable to reach the successor.
	Verifying Stage = "Verifying"
	// TakingBack is in no route. It undoes such a hand-off, and ends the errand.
	TakingBack Stage = "TakingBack"
	// Closing closes the gate. With no client left behind it, the errand skips Stopping.
	Closing Stage = "Closing"
	// Settling cuts the clients, ends the backups, and has etcd put what it has applied on the disk.
	Settling Stage = "Settling"
	// Stopping ends when etcd has or, in the mode UntilRemoved, when its clients have gone.
	Stopping Stage = "Stopping"
	// Lingering votes, and asks the peers again and again whether the member has been removed. It ends when
	// etcd does: at once if so, and otherwise when etcd tires of waiting for its last stream.
	Lingering Stage = "Lingering"

	// Launching starts etcd.
	Launching Stage = "Launching"
	// SettingAside leaves an empty disk with a new ID.
	SettingAside Stage = "SettingAside"
	// Saving puts what the errand has achieved into Stored, and waits for the disk.
	Saving Stage = "Saving"

	// EndingDowngrade comes before a learner is added. etcd lets no release join during a downgrade, which a
	// 3.5 leader does not even report. The data stays converted while any member runs the older release.
	EndingDowngrade Stage = "EndingDowngrade"
	// Commanding has etcd carry out the order. Any turn is held until the outcome is known.
	Commanding Stage = "Commanding"
	// Compacting drops history if asked to, and ends the errand if the disk has no room for a copy.
	Compacting Stage = "Compacting"
	// Defragmenting leaves etcd silent for as long as it takes.
	Defragmenting Stage = "Defragmenting"
)

// enterStage starts the stage's work. A stage that starts none is over at once.
//
//nolint:gocyclo // One case for each stage.
func (m *Member) enterStage(e *errand) error {
	switch e.stage {
	case Looking:
		e.call = m.call(Look{Version: m.versionFor(e)})
	case Consulting:
		e.call = m.consult(e)
	case Inquiring:
		e.call = m.inquire(e)
	case Asking:
		if e.stop != NotStopping && !m.needsTurn() {
			e.stages, e.stop = e.stages[slices.Index(e.stages, HandingOff)+1:], AtOnce
		} else {
			e.call = m.survey(m.knownMembers(), Ask{})
		}
	case Announced, Confirming:
		e.announced, e.call = true, m.survey(m.knownMembers(), Ask{Fresh: true})
	case SteppingBack:
		m.answer(&e.Ticket, nil) // The rest may take longer than a caller waits.
		if e.leaving = true; m.gate == GateOpen && m.etcd.template.DrainDelay > 0 {
			e.until = m.now.Add(m.etcd.template.DrainDelay)
		}
	case HandingOff:
		return m.handOff(e)
	case Verifying:
		e.call = m.verify(e)
	case TakingBack:
		e.call = m.takeBack(e)
	case Closing:
		m.setGate(GateClosed)
		e.call = m.call(CountClients{})
	case Settling:
		e.call = m.settleForDemotion(e)
	case Stopping:
		e.leaving = e.leaving || m.etcd != nil
		if call := m.stop(e.stop); e.stop == UntilRemoved {
			e.call = call
		}
	case Lingering:
		if m.etcd != nil {
			e.call = m.survey(m.knownMembers(), Ask{Fresh: true})
		}
	case Launching:
		return m.launch(e)
	case SettingAside:
		e.call = m.call(SetAside{})
	case Saving:
		m.record(e)
		e.call = m.call(Save{})
	case EndingDowngrade:
		if e.Order.(member.MembershipOrder).Change == member.AddLearner {
			e.call = m.call(Command{Via: e.leader, Order: member.DowngradeOrder{}})
		}
	case Commanding:
		e.call = m.call(Command{Via: e.leader, Order: e.Order, Gates: m.gatesOf(m.Report(m.now), e.peers)})
	case Compacting:
		if m.stored.Defragment.Compact {
			e.shrunk.Revision = m.status.Revision
		}
		e.call = m.call(Compact{e.shrunk.Revision})
	case Defragmenting:
		e.call = m.call(Defragment{})
	}
	return nil
}

// leaveStage takes the result of the stage's work. An error ends the errand.
func (m *Member) leaveStage(result Result) error {
	switch e := m.errand; e.stage {
	case Looking:
		m.looked(result.Disk)
		return m.judgeDisk(e, result)
	case Consulting:
		e.peers = result.Peers
		return m.judgePeers(e)
	case Inquiring:
		m.endedBy(result.EndedBy)
	case Asking, Announced, Confirming:
		e.peers = result.Peers
		return m.judgeTurn(e)
	case HandingOff:
		return m.handedOff(e, result.Err)
	case Verifying:
		return m.verified(e, result.Peers)
	case TakingBack:
		return Refusal(m.stranded.why.Error())
	case Closing:
		if result.Clients == 0 {
			e.stages = slices.DeleteFunc(slices.Clone(e.stages), func(stage Stage) bool { return stage != Saving })
		}
	case Settling: // A failure leaves the index zero, for which the whole demotion is undone.
		e.settled = result.Index
	case Lingering:
		return m.linger(e, result.Peers)
	case Launching:
		return m.launched(e, result)
	case SettingAside:
		return m.startAfresh(e, result.Err)
	case Saving:
		return m.saved(e, result.Err)
	case Commanding:
		return m.commanded(e, result.Err)
	case Compacting, Defragmenting:
		return m.measured(e, result)
	case SteppingBack, Stopping, EndingDowngrade:
		return result.Err
	}
	return nil
}

// consult returns zero if the errand has nothing to ask.
func (m *Member) consult(e *errand) CallID {
	switch e.kind {
	case Start:
		return m.consultBeforeStart()
	case Vacate:
		return m.survey(slices.Concat(e.Order.(member.SetAsideOrder).Members, m.stored.Members), Ask{Fresh: true})
	case Reclaim:
		return m.survey(m.stored.Former.Members, Ask{Fresh: true})
	case Govern:
		if _, holdsGates := e.Order.(member.AuthOrder); holdsGates {
			return m.survey(m.knownMembers(), Ask{})
		}
	case StepDown: // A fresh report would wait for a read, and so for the slow member.
		return m.survey(m.knownMembers(), Ask{Limit: paceSurvey})
	default: // It looks for a successor.
		if e.kind == Yield || m.leads() {
			return m.survey(m.knownMembers(), Ask{Fresh: true})
		}
	}
	return 0
}

func (m *Member) judgeTurn(e *errand) error {
	self, peers, may := m.Report(m.now), e.peers, e.may
	if order, changes := e.Order.(member.MembershipOrder); changes {
		self, peers = quorum.LeaderAmong(order.ForOld, self, peers)
		e.leader, may = self.ID, func(self *member.Report, peers []*member.Report) error { return quorum.MayChange(order, self, peers) }
	}
	if err := may(self, peers); err != nil {
		return Refusal(err.Error())
	}
	if err := m.mayHandOff(); err != nil && e.kind != Change {
		return err
	}
	if e.stage == Announced {
		m.noTurn = nil
	}
	return nil
}

// needsTurn reports whether etcd may be voting. One that does not answer may be, unless it was just seen frozen.
func (m *Member) needsTurn() bool {
	p := m.etcd
	return p != nil && p.stop == NotStopping && (p.check.answered || !p.check.frozen || m.now.Sub(m.clocks.checkedAt) > staleCheck)
}

// linger asks again after a pause. The member's own etcd cannot tell a removal from a slow quorum, and
// giving up the vote for the second would leave the others none to spare.
func (m *Member) linger(e *errand, peers []*member.Report) error {
	if e.until.IsZero() {
		e.peers, e.call, e.until = peers, 0, m.now.Add(turnRetry)
		if m.unlisted(peers) {
			m.removed()
			m.stop(AtOnce)
		}
	} else if e.until = (time.Time{}); m.etcd.stop == UntilRemoved {
		e.call = m.survey(m.knownMembers(), Ask{Fresh: true})
	}
	return errStay
}

func (m *Member) commanded(e *errand, err error) error {
	if is[member.AuthOrder](e.Order) && err == nil && m.stored.Grant.Closed {
		m.store(func(s *Stored) { s.Grant = new(*s.Grant); s.Grant.Closed = false })
	}
	if order, changes := e.Order.(member.MembershipOrder); changes && err == nil {
		m.note("changed the member list: %s %s", order.Change, cmp.Or(order.ID.String(), order.PeerURL))
		if order.Change == member.Remove { // Its alarms would block the cluster for good.
			m.call(ClearAlarms{Via: e.leader, RaisedBy: order.ID})
		}
	}
	return err
}

// measured goes by sizes that were waited for, since those of the last check may be stale.
func (m *Member) measured(e *errand, result Result) error {
	if result.Err != nil {
		return result.Err
	}
	before := m.status.DBSize
	m.status.DBSize, m.status.DBSizeInUse = result.Status.DBSize, result.Status.DBSizeInUse
	if e.stage == Compacting {
		m.looked(result.Disk)
		return m.Report(m.now).RoomToDefragment()
	}
	m.note("defragmented from %d to %d bytes", before, m.status.DBSize)
	return nil
}

func (m *Member) failShrink(err error) {
	m.warn("the database was not defragmented: %v", err)
	m.errand.shrunk.Error = err.Error()
	m.errand.skipTo(Saving)
}
