package plan

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// leaderSteadiness is how long the leader and its successor must both have been undisturbed before
// leadership moves for placement alone. It keeps a flapping member from dragging leadership along.
const leaderSteadiness = 30 * time.Second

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
