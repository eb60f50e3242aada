package plan

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/member"
)

// leaderSteadiness is how long the leader and its successor must both have been undisturbed before
// leadership moves for placement alone. It keeps a flapping member from dragging leadership along.
const leaderSteadiness = 30 * time.Second

func (s Seat) outdated() bool { return s.Drift == NeedsRestart }

func restart(seat Seat) Restart {
	return Restart{Name: seat.Name, Instance: seat.Instance, Healthy: seat.Healthy()}
}

// updateDownMembers needs no quorum: it is how a corrected spec reaches a cluster that cannot start.
func updateDownMembers(s *situation) *Decision {
	seat, ok := first(s.Seats, func(seat Seat) bool {
		return seat.outdated() && seat.down() && !seat.Stopping && seat.Instance != "" && seat.State() != member.Removed &&
			(seat.Report == nil || !seat.Report.Fault.Damages())
	})
	if !ok {
		return nil
	}
	return act(restart(seat), ReasonOutdatedDown, "updating %s first: it is down", seat.Name)
}

func updateSickMembers(s *situation) *Decision {
	if slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.leaving() || s.haltsRollout(seat) }) {
		return nil
	}
	seat, ok := first(s.Seats, func(seat Seat) bool {
		if !seat.outdated() || seat.Healthy() || seat.down() || seat.Stopping || seat.Instance == "" {
			return false
		}
		// An unobserved member that the platform calls ready may be what holds the quorum together.
		unobservedButReady := seat.Report == nil && seat.Ready
		return !unobservedButReady || s.Quorate() && s.Tally.CheckStop(seat.Peer.ID) == nil
	})
	if !ok {
		return nil
	}
	return act(restart(seat), ReasonOutdatedSick, "updating %s first: it is %s", seat.Name, seat.State())
}

// haltsRollout reports whether the member is on the new template and cannot run.
func (s *situation) haltsRollout(seat Seat) bool {
	return !seat.outdated() && (seat.badTemplate() || seat.Voter() && seat.failing())
}

func resize(s *situation) *Decision {
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Drift == NeedsResize && !seat.leaving() })
	if !ok {
		return nil
	}
	// A lower memory limit can kill a member, so a resize is held to the same standard as a restart.
	if blocked := s.checkAllOthersServe(seat); blocked != nil {
		return blocked
	}
	return act(Resize{seat.Name, seat.Instance}, ReasonResizing, "changing the resources of %s in place", seat.Name)
}

func updateHealthyMembers(s *situation) *Decision {
	outdated := filter(s.Seats, func(seat Seat) bool { return seat.outdated() && seat.Voter() })
	if len(outdated) == 0 {
		return nil
	}
	if seat, ok := first(outdated, func(seat Seat) bool { return seat.Report == nil && !seat.Stopping && !seat.failing() }); ok {
		return wait(ReasonMemberDown, "%s must be updated first, and its agent does not answer; no healthy member is stopped until it serves", seat.Name)
	}
	seat, ok := first(outdated, func(seat Seat) bool { return seat.Name != s.Leader.Name })
	if !ok {
		seat = *s.Leader
	}
	if blocked := s.checkRestart(seat); blocked != nil {
		return blocked
	}
	if seat.Name != s.Leader.Name {
		return act(restart(seat), ReasonOutdatedFollower, "updating the follower %s%s", seat.Name, s.pauseWarning())
	}
	if successor, ok := s.successor(); ok {
		return act(s.handOff(successor), ReasonOutdatedLeader, "only the leader %s is left to update, so %s takes over", seat.Name, successor.Name)
	}
	return act(restart(seat), ReasonOutdatedLeader, "updating the leader %s%s", seat.Name, s.pauseWarning())
}

func (s *situation) pauseWarning() string {
	if len(s.Tally) > 2 {
		return ""
	}
	return "; with fewer than three voters, requests pause until it is back"
}

// checkRestart is the one gate before a healthy member is stopped for an update.
func (s *situation) checkRestart(seat Seat) *Decision {
	if blocked := s.checkAllOthersServe(seat); blocked != nil {
		return blocked
	}
	if !seat.Healthy() {
		return awaitHealth(seat)
	}
	if err := s.Tally.CheckStop(seat.Peer.ID); err != nil {
		return wait(ReasonQuorumAtRisk, "not restarting %s: %v", seat.Name, err)
	}
	if len(s.Tally) <= 2 && len(s.Tally) < s.want.Replicas {
		return wait(ReasonQuorumAtRisk, "not restarting %s until there are three voters: it would pause the cluster", seat.Name)
	}
	return nil
}

func (s *situation) checkAllOthersServe(seat Seat) *Decision {
	if other, ok := first(s.Seats, s.haltsRollout); ok && other.Name != seat.Name {
		return stallOnFailure(other)
	}
	if other, ok := first(s.Seats, func(other Seat) bool { return other.Member() && other.leaving() }); ok {
		return awaitLeaving(other)
	}
	if other, ok := first(s.Seats, func(other Seat) bool { return other.Voter() && !other.Healthy() && other.Name != seat.Name }); ok {
		return awaitHealth(other)
	}
	return nil
}

// successor is the best member to lead next: one that stays, is in the leader's zone, and is current.
func (s *situation) successor() (Seat, bool) {
	candidates := filter(s.Seats, func(seat Seat) bool {
		return seat.Healthy() && seat.Name != s.Leader.Name && !seat.leaving()
	})
	if len(candidates) == 0 {
		return Seat{}, false
	}
	return slices.MinFunc(candidates, func(a, b Seat) int {
		return cmp.Or(
			preferring(s.layout.keeps(a), s.layout.keeps(b)),
			preferring(a.State() == member.Serving, b.State() == member.Serving),
			preferring(s.inLeaderZone(a), s.inLeaderZone(b)),
			preferring(!a.outdated(), !b.outdated()),
		)
	}), true
}

// preferring orders whichever has the property first.
func preferring(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (s *situation) inLeaderZone(seat Seat) bool {
	return s.want.LeaderZone != "" && seat.Zone == s.want.LeaderZone
}

func (s *situation) handOff(to Seat) HandOff {
	return HandOff{From: s.Leader.Name, To: to.Name, ToID: to.Peer.ID}
}

func placeLeader(s *situation) *Decision {
	if s.want.LeaderZone == "" || s.inLeaderZone(*s.Leader) || s.checkAllOthersServe(*s.Leader) != nil {
		return nil
	}
	successor, ok := s.successor()
	if !ok || !s.inLeaderZone(successor) || successor.outdated() || successor.State() != member.Serving ||
		min(successor.Report.HealthyFor, s.Leader.Report.LeaderFor) < leaderSteadiness {
		return nil
	}
	return act(s.handOff(successor), ReasonLeaderPlacement, "moving the leader into zone %s", s.want.LeaderZone)
}
