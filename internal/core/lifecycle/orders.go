package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

const (
	// An order waits for the errand in hand for queueLimit, since most take only moments.
	queueLimit = 200 * time.Millisecond
	maxQueued  = 8
	// defragmentPatience is how long a drained member waits for its second turn before it serves again.
	defragmentPatience = 2 * time.Minute
	// orderLife is longer than any order is on its way.
	orderLife = time.Minute
)

// request is an order that awaits its answer.
type request Ordered

type queued struct {
	request
	until time.Time
}

// ordered obeys at once the orders that take no turn and cannot wait, and queues any other.
func (m *Member) ordered(event Ordered) {
	switch order := event.Order; {
	case is[member.SupersedeOrder](order):
		m.heedEpoch(order.(member.SupersedeOrder).Epoch)
		m.halting = append(m.halting, event.Ticket)
	case is[member.ShutdownOrder](order):
		m.shutDown(event.Ticket, order.(member.ShutdownOrder))
	case is[member.SealOrder](order):
		m.answer(&event.Ticket, m.obeySeal(order.(member.SealOrder)))
	case len(m.queued) >= maxQueued:
		m.answer(&event.Ticket, m.busy())
	default:
		m.queued = append(m.queued, queued{request(event), m.now.Add(queueLimit)})
	}
}

func is[T member.Order](order member.Order) bool {
	_, ok := order.(T)
	return ok
}

func (m *Member) shutDown(ticket Ticket, order member.ShutdownOrder) {
	if err := m.admit(order.Fence); err != nil {
		m.answer(&ticket, err)
		return
	}
	if order.Keep && m.onHosts() { // On Kubernetes, a parked member has no pod.
		m.store(func(s *Stored) { s.Parked = true })
	}
	if m.halting = append(m.halting, ticket); m.intent == Running {
		m.intent = Halted
	} else if m.intent == Exiting {
		m.intent = Ending
	}
}

func (m *Member) obeyQueued() {
	for len(m.queued) > 0 && (m.errand == nil || !m.now.Before(m.queued[0].until)) {
		next := m.queued[0].request
		m.queued = m.queued[1:]
		if m.errand != nil {
			m.answer(&next.Ticket, m.busy())
			continue
		}
		kind, fence, unfit := m.errandFor(next.Order)
		if err := cmp.Or(m.admit(fence), unfit); err != nil || kind == Idle {
			m.answer(&next.Ticket, err)
		} else {
			m.begin(kind, next)
		}
	}
}

func (m *Member) busy() error { return refuse("%s is busy with another step", m.config.Name) }

// answer spends a ticket.
func (m *Member) answer(ticket *Ticket, err error) {
	if *ticket != 0 {
		m.ready.Answers, *ticket = append(m.ready.Answers, Answer{Ticket: *ticket, Err: err}), 0
	}
}

// errandFor says what an order calls for, which is Idle if it has been done, or why it does not fit the member.
//
//nolint:gocyclo // One case for each order.
func (m *Member) errandFor(order member.Order) (Errand, member.Fence, error) {
	self, granted := m.Report(m.now), m.stored.Grant
	unless := func(fits bool, format string, args ...any) error {
		if fits {
			return nil
		}
		return refuse(format, args...)
	}
	isMember := func(id member.ID) error {
		return unless(id != 0 && id == self.ID, "%s is not the member %s", self.Name, id)
	}
	// Only the leader's agent changes the whole cluster, so that two never race.
	leads := unless(self.Leads() && self.Healthy(), "%s is not the leader", self.Name)
	switch order := order.(type) {
	case member.GrantOrder:
		ours := unless(order.Grant.Disk == self.Disk, "the grant is for another disk")
		if granted != nil && granted.Token == order.Grant.Token && granted.Learner == order.Grant.Learner {
			return Idle, order.Fence, ours
		}
		return Accept, order.Fence, cmp.Or(ours, unless(granted == nil, "the disk is not empty"), m.complete(order))
	case member.StartEpochOrder:
		if granted != nil && granted.Token == order.Grant.Token {
			return Idle, order.Fence, nil
		}
		return NewEpoch, order.Fence, m.complete(member.GrantOrder(order))
	case member.SetAsideOrder:
		return Vacate, member.Fence{}, unless(order.Disk == self.Disk, "the order is for another disk")
	case member.RestartOrder:
		if !m.onHosts() {
			return Idle, order.Fence, errors.New("a pod is restarted by evicting it")
		}
		return Update, order.Fence, unless(order.Run == self.Run, "%s has restarted since this was planned", self.Name)
	case member.DrainOrder:
		if order.Final {
			return Retire, order.Fence, isMember(order.ID)
		}
		return Drain, order.Fence, isMember(order.ID)
	case member.ResumeOrder:
		return Resume, member.Fence{}, isMember(order.ID)
	case member.LiftOrder:
		return Lift, member.Fence{}, unless(order.Token == self.Token, "the order is for another epoch")
	case member.DemoteOrder:
		kind, err := m.errandToDemote(order)
		return kind, member.Fence{}, err
	case member.FollowOrder:
		kind, err := m.errandToFollow(order)
		return kind, member.Fence{}, err
	case member.WakeOrder:
		return Wake, order.Fence, nil
	case member.DefragmentOrder:
		return Withdraw, order.Fence, unless(self.ID == order.ID && self.Healthy() && !self.Defragmenting, "%s is not the healthy member %s", self.Name, order.ID)
	case member.CondemnOrder:
		return Condemn, order.Fence, unless(self.ID == order.ID && self.Hash.Round == order.Round, "the data of %s has been compared again since this was planned", self.Name)
	case member.HandOffOrder:
		return Yield, order.Fence, nil
	case member.MembershipOrder:
		return Change, order.Fence, nil
	case member.DisarmOrder:
		return Govern, order.Fence, leads
	case member.DowngradeOrder:
		return Govern, order.Fence, cmp.Or(leads, m.admitDowngrade(order.Fence))
	case member.AuthOrder:
		return Govern, order.Fence, leads
	case member.SupersedeOrder, member.ShutdownOrder, member.SealOrder, member.DeleteSetAsideOrder, member.Task:
	}
	return Idle, member.Fence{}, fmt.Errorf("a %T is no errand", order)
}

func (m *Member) complete(order member.GrantOrder) error {
	if order.Grant.Token == "" || m.onHosts() && order.Template == nil {
		return errors.New("a grant needs a token and, on hosts, a template")
	}
	return nil
}

// admit refuses an order that was planned on an older epoch, term or spec than the member knows.
func (m *Member) admit(fence member.Fence) error {
	switch known := m.stored.KnownEpoch(); {
	case fence == member.Fence{}:
	case fence.Epoch < known:
		return refuse("the order is of epoch %d, and the epoch is now %d", fence.Epoch, known)
	case m.stored.Grant != nil && fence.Epoch > m.stored.Grant.Epoch.Number: // Its term and generation cannot be compared with ours.
	case fence.Term != 0 && fence.Term < m.status.Term:
		return refuse("the order is of term %d, and the term is now %d", fence.Term, m.status.Term)
	case !m.onHosts() || fence.Generation == 0: // On Kubernetes a generation starts over when the object is made again.
	case fence.Generation < m.stored.Generation:
		return refuse("the order is of generation %d, and the spec is now at %d", fence.Generation, m.stored.Generation)
	case fence.Generation > m.stored.Generation:
		m.store(func(s *Stored) { s.Generation = fence.Generation })
	}
	return nil
}

type steering struct {
	generation int64
	at         time.Time
}

// admitDowngrade refuses an order that a later spec's has overtaken: it would convert the data in the midst of an upgrade.
// It forgets soon, since on Kubernetes generations can start over.
func (m *Member) admitDowngrade(fence member.Fence) error {
	if fence.Generation < m.steered.generation && m.now.Sub(m.steered.at) < orderLife {
		return refuse("the order is of generation %d, and the spec is now at %d", fence.Generation, m.steered.generation)
	}
	m.steered = steering{fence.Generation, m.now}
	return nil
}

func (m *Member) versionFor(e *errand) string {
	if order, updates := e.Order.(member.RestartOrder); updates {
		return order.Template.Version
	}
	return cmp.Or(m.template(), &member.Template{}).Version
}

// judgeDisk says why an errand cannot go on with the disk and the binaries as they are.
func (m *Member) judgeDisk(e *errand, found Result) error {
	switch {
	case e.kind == Start:
		return m.judgeDiskBeforeStart(found)
	case e.kind == Accept && found.Disk.HasWAL:
		return refuse("the disk is not empty")
	// This is the one order that replaces data with no healthy member to vouch for it. The staged data is
	// its warrant: only a restore or a recovery that a person asked for has made any.
	case e.kind == NewEpoch && found.Staged != e.Order.(member.StartEpochOrder).Grant.Token:
		return errNotStaged
	case e.kind == Update && m.needsTurn(): // A member that runs is not stopped for a release that is missing.
		return found.Err
	}
	return nil
}

const errNotStaged Refusal = "the data that was prepared for the new epoch is not on this disk"

func (m *Member) judgePeers(e *errand) error {
	switch e.kind {
	case Start:
		return m.judgePeersBeforeStart(e.peers)
	case Vacate:
		return m.confirmRemoval(e.peers)
	case Reclaim:
		m.judgePutBack(e)
	default:
	}
	return nil
}

// confirmRemoval trusts no coordinator's view: a healthy member must say, now, that this one is gone.
func (m *Member) confirmRemoval(peers []*member.Report) error {
	healthy := keep(peers, func(r *member.Report) bool { return r.Healthy() && r.Epoch.Number >= m.stored.KnownEpoch() })
	if len(healthy) == 0 {
		return refuse("no healthy member confirms that %s was removed", m.config.Name)
	}
	if slices.ContainsFunc(quorum.Membership(healthy), func(peer member.Peer) bool {
		return peer.ID == m.stored.ID || m.stored.ID == 0 && peer.PeerURL == m.config.Address.PeerURL()
	}) {
		return refuse("%s is still a member", m.config.Name)
	}
	return nil
}

// record puts what an errand has achieved into Stored.
func (m *Member) record(e *errand) {
	switch e.kind {
	case Accept:
		m.acceptGrant(e.Order.(member.GrantOrder))
	case NewEpoch:
		m.acceptGrant(member.GrantOrder(e.Order.(member.StartEpochOrder)))
	case Update:
		m.store(func(s *Stored) { s.Template = new(e.Order.(member.RestartOrder).Template) })
		m.forgetTrouble()
	case Drain, Retire:
		maintenance := &Maintenance{}
		if limit := e.Order.(member.DrainOrder).For; limit > 0 {
			maintenance.Until = m.now.Add(limit)
		}
		m.store(func(s *Stored) { s.Maintenance = maintenance })
	case Lift:
		m.store(func(s *Stored) { s.SupersededBy = 0 })
	case Demote:
		m.store(func(s *Stored) {
			s.Demoted = &member.Demoted{Demotion: e.Order.(member.DemoteOrder).Demotion, Index: e.settled}
		})
	case Reinstate:
		m.store(func(s *Stored) { s.Demoted = nil })
	case Follow:
		m.store(func(s *Stored) { s.Following = e.Order.(member.FollowOrder).Following })
	case Resume:
		m.pardon()
		m.store(func(s *Stored) { s.Maintenance = nil })
	case Withdraw: // On the disk, so that the work is done even if the agent restarts in between.
		due := &DueDefragmentation{Compact: e.Order.(member.DefragmentOrder).Compact, Until: m.now.Add(defragmentPatience)}
		m.store(func(s *Stored) { s.Defragment = due })
	case Shrink: // The gate opens now, before the turn ends, so that the member never looks drained by hand.
		e.shrunk.At, e.shrunk.Size = m.now, m.status.DBSize
		m.store(func(s *Stored) { s.Defragment, s.Defragmented = nil, e.shrunk })
	case Condemn:
		m.store(func(s *Stored) { s.Damage = &Damage{Fault: member.Corrupt, Detail: e.Order.(member.CondemnOrder).Why} })
	case Wake:
		if m.store(func(s *Stored) { s.Parked = false }); m.intent == Halted {
			m.intent = Running
		}
	default:
	}
}

func (m *Member) acceptGrant(order member.GrantOrder) {
	m.store(func(s *Stored) {
		order.Grant.Disk = s.Disk // A new epoch's grant cannot know it.
		s.Grant, s.GrantedAt, s.ID, s.Members = &order.Grant, m.now, order.Grant.Learner, nil
		s.Former, s.Following = nil, nil
		if order.Grant.Learner != 0 {
			s.Members = order.Grant.Members
		}
		if m.onHosts() {
			s.Template = order.Template
		}
	})
}

// saved lets what could not be written hold in memory, and it is tried again at each look. A grant is the
// exception: etcd must not write a WAL whose token a crash would lose.
func (m *Member) saved(e *errand, err error) error {
	if err != nil && (e.kind == Accept || e.kind == NewEpoch) {
		m.store(func(s *Stored) { s.Grant, s.GrantedAt, s.ID, s.Members, s.Template = nil, time.Time{}, 0, nil, nil })
	}
	if err != nil && e.kind == Demote { // A restart of the agent would start etcd, so the demotion must not go ahead.
		m.store(func(s *Stored) { s.Demoted = &member.Demoted{Demotion: s.Demoted.Demotion} })
	}
	if err != nil {
		m.answer(&e.Ticket, err)
	}
	return nil
}
