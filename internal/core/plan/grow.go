package plan

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

const (
	// failedLearnerLimit is how long a learner may be down before it gives way.
	failedLearnerLimit = time.Minute
	// slowLearnerLimit allows for a snapshot of the largest database that etcd advises.
	slowLearnerLimit = 30 * time.Minute
)

// createHomes makes the homes that the cluster lacks. A replacement gets one successor at a time,
// so that it needs only one spare node.
func createHomes(s *situation) *Decision {
	zones := s.layout.missing
	if retained := len(filter(s.layout.surplus, Seat.Voter)); retained > 0 {
		room := s.want.Replicas + 1 - retained - len(s.layout.kept)
		zones = slices.Clone(zones)
		// A zone that a misfit is about to leave comes first: its successor may need its node.
		slices.SortStableFunc(zones, func(a, b member.Zone) int { return preferring(s.hasSurplusIn(a), s.hasSurplusIn(b)) })
		zones = zones[:max(0, min(room, len(zones)))]
	}
	if len(zones) == 0 || s.seen.Listed {
		return nil
	}
	step := CreateHomes{First: s.seen.NextOrdinal}
	for i, zone := range zones {
		step.Homes = append(step.Homes, NewHome{Name: member.NameFor(s.want.Prefix, step.First+i), Zone: zone})
	}
	return act(step, ReasonJoining, "preparing %s, which the spec calls for", joinNames(step.Homes, func(h NewHome) member.Name { return h.Name }))
}

func (s *situation) hasSurplusIn(zone member.Zone) bool {
	return slices.ContainsFunc(s.layout.surplus, func(seat Seat) bool { return seat.Voter() && seat.Zone == zone })
}

// join takes one home at a time from empty, through learner, to voter.
func join(s *situation) *Decision {
	if learner, ok := first(s.Seats, func(seat Seat) bool { return seat.Peer.Learner }); ok {
		return s.advanceLearner(learner)
	}
	joiners := s.layout.joiners()
	if len(joiners) == 0 {
		return nil
	}
	ready := filter(joiners, func(seat Seat) bool { return seat.empty() && !seat.leaving() && !s.awaitsInheritance(seat) })
	if len(ready) == 0 {
		if seat, ok := first(joiners, func(seat Seat) bool { return seat.failing() || seat.Report == nil && seat.Problem.Kind == Stuck }); ok {
			return s.awaitSuccessorsRoom(seat)
		}
		return wait(ReasonJoining, "waiting for %s to start", joinNames(joiners, seatName))
	}
	seat := ready[0]
	if s.Tally.CheckAdd() != nil {
		return wait(ReasonQuorumAtRisk, "not adding %s while only %d of %d voters are healthy%s", seat.Name, s.Tally.Healthy(), len(s.Tally), s.whoIsDown())
	}
	order := member.MembershipOrder{Change: member.AddLearner, PeerURL: seat.Address.PeerURL()}
	if s.progress().PlainPeers {
		order.PeerURL = member.PlainURL(order.PeerURL)
	}
	return act(s.change(seat.Name, order), ReasonJoining, "adding %s as a learner", seat.Name)
}

// awaitSuccessorsRoom adds the way out that only a replacement has.
func (s *situation) awaitSuccessorsRoom(seat Seat) *Decision {
	blocked := stallOnFailure(seat)
	if seat.Problem.Kind == Crowded && !s.want.LeaveFirst && len(s.Tally) >= max(3, s.want.Replicas) {
		blocked.Message += ". With spec.leaveFirst, the member that it replaces gives up its node, and no vote is spare meanwhile"
	}
	return blocked
}

func (s *situation) advanceLearner(seat Seat) *Decision {
	switch {
	case seat.empty():
		grant := member.Grant{Disk: seat.Report.Disk, Token: s.seen.Founding.Token, Learner: seat.Peer.ID, Members: s.Members}
		for _, old := range s.Old {
			grant.Old = append(grant.Old, old.Peer.ID)
		}
		return act(DeliverGrants{[]Delivery{{To: seat.Name, Grant: grant}}}, ReasonJoining, "starting the learner %s", seat.Name)
	case seat.badTemplate():
		return stallOnFailure(seat)
	case seat.leaving() || !quorum.CaughtUp(seat.Report, s.Leader.Report):
		return wait(ReasonJoining, "waiting for the learner to catch up: %s", seat.condition())
	}
	if err := s.Tally.CheckPromote(); err != nil {
		return wait(ReasonQuorumAtRisk, "not promoting %s: %v", seat.Name, err)
	}
	order := member.MembershipOrder{Change: member.Promote, ID: seat.Peer.ID}
	return act(s.change(seat.Name, order), ReasonJoining, "%s has caught up and becomes a voter", seat.Name)
}

// retireLearner frees etcd's one place for a learner.
func retireLearner(s *situation) *Decision {
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Peer.Learner })
	switch {
	case !ok:
		return nil
	case !s.layout.keeps(seat):
		return s.remove(seat, ReasonRetiring, "the learner "+string(seat.Name)+" is no longer wanted")
	case seat.stuck():
		return s.remove(seat, ReasonLearnerStuck, "giving up on the learner for now: "+seat.condition())
	}
	return nil
}

// stuck reports whether a learner has had its chance. One with a bad template stays, to show the cause.
func (s Seat) stuck() bool {
	switch {
	case s.badTemplate() || s.empty():
		return false
	case s.Report == nil:
		return s.DownFor >= failedLearnerLimit
	case s.Report.State == member.Failed:
		return s.Report.GrantedFor >= failedLearnerLimit
	}
	return s.Report.GrantedFor >= slowLearnerLimit && s.Report.State != member.CatchingUp
}

func (s *situation) change(name member.Name, order member.MembershipOrder) ChangeMembership {
	order.Seen, order.ForOld = s.Members, s.envoy != ""
	return ChangeMembership{Leader: cmp.Or(s.envoy, s.Leader.Name), Name: name, Order: order}
}
