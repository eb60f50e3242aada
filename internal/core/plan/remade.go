package plan

import (
	"maps"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// A claim with a new UID may hold an old copy of a member's data, which has forgotten its votes. Beside a sound majority
// that member is replaced. Where a tool has made the whole namespace again there is no such majority, and the disks
// speak for themselves.

// stragglerLimit is how long a restored member may take to follow the others before it is replaced instead.
const stragglerLimit = time.Minute

// spareRemadeDisks takes the platform's doubt off new claims, if the voters without them are too few to heal from.
func (v *View) spareRemadeDisks() {
	doubted := func(seat Seat) bool { return seat.Damage != "" && !seat.empty() }
	if !slices.ContainsFunc(v.Seats, doubted) {
		return
	}
	if voters, lost := v.lostVoters(); voters-len(lost) >= quorum.Of(voters) {
		return
	}
	for i, seat := range v.Seats {
		if doubted(seat) {
			v.Seats[i].Damage, v.Seats[i].remade = "", true
		}
	}
}

// AcceptClaims records new claims as those that hold their members' data.
type AcceptClaims struct{ Claims map[member.Name]ClaimUID }

// Edit implements RosterStep.
func (s AcceptClaims) Edit(r *Roster) {
	for name, claim := range s.Claims {
		if home := r.Home(name); home != nil {
			home.Claim = claim
		}
	}
}

func (s AcceptClaims) String() string {
	return "accept the new claims of " + joinNames(slices.SortedFunc(maps.Keys(s.Claims), member.Name.Compare), itself)
}
func (AcceptClaims) step() {}

// recognizeDisks never lets new claims outvote a disk that has been there all along, and may have later writes.
func recognizeDisks(s *situation) *Decision {
	remade := filter(s.Seats, func(seat Seat) bool { return seat.remade && seat.Voter() })
	if len(remade) == 0 {
		return nil
	}
	if seat, ok := first(s.Seats, func(seat Seat) bool {
		return seat.Voter() && !seat.remade && !seat.Healthy() && !seat.empty() && !seat.Retiring
	}); ok {
		if seat.DownFor < stragglerLimit {
			return wait(ReasonHealing, "%s have new claims; waiting for %s, which has not, to agree with them", joinNames(remade, seatName), seat.Name)
		}
		return stall(ReasonDataLost, "%s have new claims, and serve; %s, and may have later writes. Nothing is changed or deleted. Put the old claims back, or give those writes up with `quorate member replace %s`",
			joinNames(remade, seatName), seat.condition(), seat.Name)
	}
	step := AcceptClaims{Claims: map[member.Name]ClaimUID{}}
	for _, seat := range remade {
		if seat.Healthy() {
			step.Claims[seat.Name] = seat.Claim
		} else if seat.DownFor < stragglerLimit {
			return s.awaitHealth(seat)
		}
	}
	if len(step.Claims) == 0 {
		return nil
	}
	return act(step, ReasonHealing, "the claims are new, and their disks hold this cluster's data and agree")
}
