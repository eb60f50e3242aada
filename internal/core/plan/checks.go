package plan

import (
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// checkRestart is the one check before a healthy member is stopped for an update.
func (s *situation) checkRestart(seat Seat) *Decision {
	if blocked := s.checkAllOthersServe(seat); blocked != nil {
		return blocked
	}
	if !seat.Healthy() {
		return s.awaitHealth(seat)
	}
	if err := s.Tally.CheckStop(seat.Peer.ID); err != nil {
		return wait(ReasonQuorumAtRisk, "not restarting %s: %v", seat.Name, err)
	}
	if len(s.Tally) <= 2 && len(s.Tally) < s.want.Replicas {
		return wait(ReasonQuorumAtRisk, "not restarting %s until there are three voters: it would pause the cluster", seat.Name)
	}
	return s.checkMaintenance(seat)
}

// checkMaintenance waits wherever a disruption budget would refuse: it counts only members that serve, and
// allows for those that have shed their clients for being slow.
func (s *situation) checkMaintenance(seat Seat) *Decision {
	drained := filter(s.Seats, func(other Seat) bool {
		return other.Voter() && other.State() == member.Maintenance && !other.Report.Shed
	})
	voters := len(s.Tally)
	if seat.State() != member.Serving || voters-1-len(drained) >= min(quorum.Of(voters), voters-1) {
		return nil
	}
	if other, ok := first(drained, func(other Seat) bool { return !other.Retiring }); ok {
		return wait(ReasonQuorumAtRisk, "not restarting %s while %s takes no clients; `quorate member resume %[2]s` lets the update go on", seat.Name, other.Name)
	}
	return wait(ReasonQuorumAtRisk, "not restarting %s until %s has been replaced", seat.Name, drained[0].Name)
}

func (s *situation) checkAllOthersServe(seat Seat) *Decision {
	if other, ok := first(s.Seats, Seat.haltsRollout); ok && other.Name != seat.Name {
		return stallOnFailure(other)
	}
	if other, ok := first(s.Seats, func(other Seat) bool { return other.Member() && other.leaving() }); ok {
		return awaitLeaving(other)
	}
	if other, ok := first(s.Seats, func(other Seat) bool { return other.Voter() && !other.Healthy() && other.Name != seat.Name }); ok {
		return s.awaitHealth(other)
	}
	return s.stallOnStranger()
}
