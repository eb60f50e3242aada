package lifecycle

import "quorate.dev/quorate/internal/core/member"

// errandToDemote is errandFor for a DemoteOrder.
func (m *Member) errandToDemote(order member.DemoteOrder) (Errand, error) {
	s := &m.stored
	done := s.Demoted != nil && s.Demoted.Request == order.Demotion.Request
	switch {
	case s.Grant == nil || s.Grant.Token != order.Token:
		return Idle, refuse("the order is for another epoch")
	case order.Undo && done:
		return Reinstate, nil
	case order.Undo || done:
		return Idle, nil
	}
	return Demote, nil
}

// errandToFollow refuses a late order, which would stop the epoch that a promotion has begun since.
func (m *Member) errandToFollow(order member.FollowOrder) (Errand, error) {
	duty, grant := order.Following, m.stored.Grant
	if duty != nil && grant != nil && grant.Token != duty.Token && !duty.Epoch.Ends(grant.Token, grant.Epoch) {
		return Idle, refuse("the order is for another epoch")
	}
	return Follow, nil
}

// settleForDemotion vouches only for an etcd that has caught up since it started. Any other may have answered requests
// before a crash, which are in its log and not yet in its database.
func (m *Member) settleForDemotion(e *errand) CallID {
	e.leaving = true
	if m.setGate(GateCut); m.etcd == nil || !m.etcd.caughtUp || m.etcd.stop != NotStopping {
		return 0
	}
	return m.call(Settle{})
}

// standsBy reports whether the member's data, if it has any, must not be served.
func (s Stored) standsBy() bool { return s.Demoted != nil || s.Following != nil }

func (m *Member) standbyCondition() condition {
	c := condition{state: member.Standby}
	switch copied := m.workers.Standby; {
	case m.stored.Following == nil:
		c.detail = "it has been demoted"
	case copied == nil:
	case copied.Problem.Reason != "":
		c.detail = copied.Problem.Message
	case copied.Building:
		c.detail = "it is making a copy from a snapshot"
	}
	return c
}

// StandbyDuty is a member's part in a standby.
type StandbyDuty struct {
	// Following is nil while the member is stopped, and then the copy is kept.
	Following *member.Following
	KeepCopy  bool
	// OwnData is set if its own database will do for a copy of the epoch that it was demoted in.
	OwnData bool
}

// StandbyDuty is zero on a member of a primary.
func (m *Member) StandbyDuty() StandbyDuty {
	s := &m.stored
	duty := StandbyDuty{KeepCopy: s.Following != nil}
	if s.Following != nil && m.intent == Running && !s.Parked {
		duty.Following = s.Following
		duty.OwnData = s.Demoted != nil && s.Demoted.Index != 0 && s.Damage == nil && s.Grant != nil && s.Grant.Token == s.Following.Token
	}
	return duty
}
