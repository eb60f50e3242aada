package plan

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/member"
)

// removeDamaged removes a member whose disk is wiped, corrupt or rolled back. It has forgotten its
// votes, so it may return only under a new ID.
func removeDamaged(s *situation) *Decision {
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Member() && seat.damage() != "" })
	if !ok {
		return nil
	}
	return s.remove(seat, ReasonHealing, fmt.Sprintf("replacing the member on %s: %s", seat.Name, seat.damage()))
}

// setAsideRemoved empties a wanted home that holds the data or the grant of a removed member.
func setAsideRemoved(s *situation) *Decision {
	seat, ok := first(s.layout.kept, func(seat Seat) bool {
		return !seat.Member() && seat.Report != nil && !seat.empty() && (seat.Report.HasData || seat.Report.Token != "")
	})
	if !ok {
		return nil
	}
	return act(SetAside{seat.Name, seat.Report.Disk}, ReasonHealing, "setting aside the old data of %s, so that it can join again", seat.Name)
}

// retireLost gives up on a home that has been down for too long, one at a time.
func retireLost(s *situation) *Decision {
	if s.want.HealAfter == 0 || s.Tally.Spare() < 0 || slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Retiring && !seat.Healthy() }) {
		return nil
	}
	seat, ok := first(s.Seats, func(seat Seat) bool {
		if seat.DownFor < s.want.HealAfter || seat.Retiring || seat.Healthy() || seat.badTemplate() {
			return false
		}
		if !seat.Voter() { // A new home that never found a place would only be followed by another.
			return seat.Report == nil && seat.Problem.Kind == NoProblem
		}
		state := seat.State()
		return len(s.Tally) >= s.want.Replicas && state != member.Starting && state != member.CatchingUp
	})
	if !ok {
		return nil
	}
	return act(Retire{seat.Name}, ReasonHealing, "replacing %s: it has been down for over %s", seat.Name, s.want.HealAfter)
}
