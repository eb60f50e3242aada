package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// leaderSteadiness is how long the leader and its successor must both have been undisturbed before
// leadership moves for placement alone. It keeps a flapping member from dragging leadership along.
const leaderSteadiness = 30 * time.Second

// successor is the best member to lead next: one that stays, is in the leader's zone, and is current. It is never
// one that is slow or that a voter cannot reach, unless there is no third voter.
func (s *situation) successor() (Seat, bool) {
	candidates := filter(s.Seats, func(seat Seat) bool {
		return seat.Healthy() && seat.Name != s.Leader.Name && !seat.leaving() && (len(s.Tally) <= 2 || s.unfitToLead(seat) == "")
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

func (s *situation) unfitToLead(seat Seat) string {
	if seat.Report.Shunned() {
		return string(seat.Name) + " is slow"
	}
	if other, ok := first(s.Seats, func(other Seat) bool { return other.Healthy() && quorum.Cut(seat.Report, other.Report) }); ok {
		return fmt.Sprintf("%s and %s cannot reach each other", seat.Name, other.Name)
	}
	return ""
}

// awaitSuccessor is nil unless there are followers, and they are passed over.
func (s *situation) awaitSuccessor() *Decision {
	follower, ok := first(s.Seats, func(seat Seat) bool { return seat.Healthy() && seat.Name != s.Leader.Name && s.unfitToLead(seat) != "" })
	if !ok {
		return nil
	}
	return wait(ReasonQuorumAtRisk, "%s must hand off leadership first, and no member can take over: %s", s.Leader.Name, s.unfitToLead(follower))
}

func (s *situation) inLeaderZone(seat Seat) bool {
	return s.want.LeaderZone != "" && seat.Zone == s.want.LeaderZone
}

func (s *situation) handOff(to Seat) HandOff {
	return HandOff{From: s.Leader.Name, To: to.Name, ToID: to.Peer.ID, Envoy: s.envoy}
}

func placeLeader(s *situation) *Decision {
	if s.want.LeaderZone == "" || s.inLeaderZone(*s.Leader) || s.checkAllOthersServe(*s.Leader) != nil {
		return nil
	}
	successor, ok := s.successor()
	if !ok || !s.inLeaderZone(successor) || !s.layout.keeps(successor) || successor.outdated() || successor.State() != member.Serving ||
		min(successor.Report.HealthyFor, s.Leader.Report.LeaderFor) < leaderSteadiness {
		return nil
	}
	return act(s.handOff(successor), ReasonLeaderPlacement, "moving the leader into zone %s", s.want.LeaderZone)
}
