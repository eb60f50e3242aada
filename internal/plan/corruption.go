package plan

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/quorum"
)

// Condemn takes a member whose data is wrong out of service. Healing then replaces it, and keeps the data.
type Condemn struct {
	Name  member.Name
	Order member.CondemnOrder
}

func (s Condemn) String() string { return "take " + string(s.Name) + " out of service" }
func (Condemn) step()            {}

func (s *situation) comparison() quorum.Comparison {
	return quorum.Compare(s.Leader.Report.Hash, s.Members.Voters(), s.seen.Reports())
}

// holdDisputedData stops every change while no copy is known to be good: a replacement could spread a
// wrong one, or remove the only right one.
func holdDisputedData(s *situation) *Decision {
	found := s.comparison()
	retiring := slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Retiring })
	if !found.Round.Second || !found.Split || found.Majority || retiring {
		return nil
	}
	return stall(ReasonDataDiverged, `the members' data differs at revision %d, and no majority agrees. Nothing is changed; see "Diverged data" in the operations manual`, found.Round.Revision)
}

// condemnDissenter goes by the majority of hashes, and not by etcd's alarm, which always sides with the leader.
func condemnDissenter(s *situation) *Decision {
	found := s.comparison()
	if !found.Round.Second || !found.Majority {
		return nil
	}
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Healthy() && slices.Contains(found.Dissenters, seat.Peer.ID) })
	switch {
	case !ok && !found.Split && found.Complete && s.alarmed(member.AlarmCorrupt):
		return act(Disarm{s.Leader.Name, member.AlarmCorrupt}, ReasonHealing, "every member has the same data, so the alarm is cleared")
	case !ok:
		return nil
	case seat.leaving():
		return awaitLeaving(seat)
	}
	if err := s.Tally.CheckStop(seat.Peer.ID); err != nil {
		return wait(ReasonQuorumAtRisk, "the data of %s is wrong, and it cannot be stopped yet: %v", seat.Name, err)
	}
	why := fmt.Sprintf("its data differs from the majority's at revision %d", found.Round.Revision)
	order := member.CondemnOrder{ID: seat.Peer.ID, Round: found.Round.Round, Why: why}
	return act(Condemn{seat.Name, order}, ReasonHealing, "replacing the member on %s: %s", seat.Name, why)
}
