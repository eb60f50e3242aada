package plan

import (
	"cmp"
	"maps"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Spread is the progress of evening out a cluster whose spec lists no zones. There a new member goes
// wherever it fits, as when its zone is down or has no spare node, and is moved once there is room.
type Spread struct {
	// Moving is the member that is being replaced.
	Moving member.Name `json:"moving,omitempty"`
	// MovesTried has, for each zone, how many members it had when one was last sent to it. The scheduler
	// may put the successor elsewhere again, so each move is tried only once.
	MovesTried map[member.Zone]int `json:"movesTried,omitempty"`
}

// SetSpread begins or ends a move between zones, if the roster still has From.
type SetSpread struct{ From, To Spread }

// Edit implements RosterStep.
func (s SetSpread) Edit(r *Roster) {
	if r.Moving == s.From.Moving && maps.Equal(r.MovesTried, s.From.MovesTried) {
		r.Spread = s.To
	}
}

func (s SetSpread) String() string {
	if s.To.Moving == "" {
		return "end the move between zones"
	}
	return "mark " + string(s.To.Moving) + " to move"
}

func (SetSpread) step() {}

// mover is the member that is to move now. A successor that finds no place calls the move off, because
// making room for it would cost a spare vote that nobody asked to spend.
func (o Observation) mover() (member.Name, bool) {
	_, exists := o.Home(o.Moving)
	return o.Moving, exists && !slices.ContainsFunc(o.Homes, func(home Home) bool { return home.Problem.certain() || home.stranded() })
}

func endMove(s *situation) *Decision {
	if name, goesOn := s.seen.mover(); name == "" || goesOn {
		return nil
	}
	return act(SetSpread{s.seen.Spread, Spread{MovesTried: s.seen.MovesTried}}, ReasonRetiring, "%s has moved, or its successor has found no place", s.seen.Moving)
}

// evenOutZones moves a member out of the fullest zone, into one that has room and at least two fewer.
func evenOutZones(s *situation) *Decision {
	if s.want.Pinned || s.seen.Room == nil {
		return nil
	}
	count := map[member.Zone]int{}
	for _, seat := range s.Seats {
		count[seat.Zone]++
	}
	mover := slices.MaxFunc(s.Seats, func(a, b Seat) int {
		return cmp.Or(cmp.Compare(count[a.Zone], count[b.Zone]), preferring(a.Report.Leads(), b.Report.Leads()), a.Name.Compare(b.Name))
	})
	short := slices.DeleteFunc(slices.Sorted(maps.Keys(s.seen.Room)), func(zone member.Zone) bool { return count[zone]+2 > count[mover.Zone] })
	if len(short) == 0 && len(s.seen.MovesTried) > 0 {
		return act(SetSpread{From: s.seen.Spread}, ReasonRetiring, "the zones are even")
	}
	open := slices.DeleteFunc(short, func(zone member.Zone) bool {
		had, tried := s.seen.MovesTried[zone]
		return !s.seen.Room[zone] || tried && had >= count[zone]
	})
	if len(open) == 0 {
		return nil
	}
	zone := slices.MinFunc(open, func(a, b member.Zone) int { return cmp.Compare(count[a], count[b]) })
	move := Spread{Moving: mover.Name, MovesTried: map[member.Zone]int{}}
	maps.Copy(move.MovesTried, s.seen.MovesTried)
	move.MovesTried[zone] = count[zone]
	return act(SetSpread{s.seen.Spread, move}, ReasonRetiring, "moving %s, since the zone %s has room and too few members", mover.Name, zone)
}
