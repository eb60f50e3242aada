package plan

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// Condemn takes a member whose data is wrong out of service. Healing then replaces it, and keeps the data.
type Condemn struct {
	Name  member.Name
	Order member.CondemnOrder
}

func (s Condemn) String() string { return "take " + string(s.Name) + " out of service" }
func (Condemn) step()            {}

// comparison is of the leader's round. While that says nothing yet, because it has just begun or the
// leader has restarted, a disagreement in the round before stands.
func (s *situation) comparison() quorum.Comparison {
	voters, reports := s.Members.Voters(), s.seen.Reports()
	found := quorum.Compare(s.Leader.Report.Hash, voters, reports)
	for _, seat := range s.Seats {
		if found.Majority || found.Split || !seat.Healthy() || seat.Report.Hash.Round == s.Leader.Report.Hash.Round {
			continue
		}
		if earlier := quorum.Compare(seat.Report.Hash, voters, reports); earlier.Split {
			return earlier
		}
	}
	return found
}

// holdDisputedData stops every change while no copy is known to be good: a replacement could spread a
// wrong one, or remove the only right one.
func holdDisputedData(s *situation) *Decision {
	found := s.comparison()
	if !found.Split || found.Majority || slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Retiring }) {
		return nil
	}
	pending := slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Healthy() && seat.Report.Hash.Round != found.Round.Round })
	// Members that run different releases are not compared, and no rollout goes on to end that.
	mixed := slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Healthy() && seat.Report.Version != s.Leader.Report.Version })
	if (pending || !found.Round.Second) && !mixed {
		return wait(ReasonComparing, "the members' data seems to differ at revision %d, and nothing is changed until it has been compared again", found.Round.Revision)
	}
	return stall(ReasonDataDiverged, `the members' data differs at revision %d, and no majority agrees. Nothing is changed; see "Diverged data" in the operations manual`, found.Round.Revision)
}

// reportCorruptAlarm speaks of an alarm that the hashes have not settled. etcd refuses writes meanwhile.
func reportCorruptAlarm(s *situation) *Decision {
	switch {
	case !s.alarmed(member.AlarmCorrupt):
		return nil
	case len(s.Tally) == 1:
		return stall(ReasonDataDiverged, "etcd refuses writes under a CORRUPT alarm, and one voter has no other to be compared with. Run `quorate restore`, or `etcdctl alarm disarm` if you trust its data")
	}
	return wait(ReasonComparing, "etcd refuses writes under a CORRUPT alarm, which is cleared once every voter is seen to have the same data%s", s.whoIsDown())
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
