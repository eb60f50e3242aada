package plan

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// layout sorts the homes into those that the spec wants and those that it does not.
type layout struct {
	kept, surplus []Seat
	// missing has the zone of each home that is yet to be made.
	missing []member.Zone
}

func newLayout(want Spec, view View) layout {
	var l layout
	var candidates []Seat
	for _, seat := range view.Seats {
		if seat.Retiring || seat.Misfit != "" || want.excludes(seat.Zone) || want.strands(seat) {
			l.surplus = append(l.surplus, seat)
		} else {
			candidates = append(candidates, seat)
		}
	}
	slices.SortStableFunc(candidates, func(a, b Seat) int {
		return cmp.Or(
			preferring(a.Healthy(), b.Healthy()),
			preferring(a.Voter(), b.Voter()),
			preferring(a.Member(), b.Member()),
			preferring(!a.Report.Shunned(), !b.Report.Shunned()),
			preferring(a.Problem.Kind == NoProblem, b.Problem.Kind == NoProblem),
			preferring(a.Report.Leads(), b.Report.Leads()),
		)
	})
	if want.Pinned {
		candidates = l.fillZones(want, candidates)
	} else {
		candidates = l.spread(want, candidates)
	}
	l.surplus = append(l.surplus, candidates...)
	return l
}

func (s Spec) excludes(zone member.Zone) bool { return s.Pinned && !slices.Contains(s.Zones, zone) }

// strands reports whether a home that is no member waits for a node in a zone that the spec has dropped.
func (s Spec) strands(seat Seat) bool {
	return !seat.Member() && seat.Node == "" && seat.Problem.Kind == Unplaceable && seat.Zone != "" && !slices.Contains(s.Zones, seat.Zone)
}

// fillZones gives each listed zone its share of the homes, and returns the candidates left over.
func (l *layout) fillZones(want Spec, candidates []Seat) []Seat {
	filled := map[member.Zone]int{}
	for range want.Replicas {
		// Where shares are uneven, the extra goes to a zone that already has a home for it.
		zone := nextZone(want, filled, func(zone member.Zone) int {
			if i := slices.IndexFunc(candidates, func(seat Seat) bool { return seat.Zone == zone }); i >= 0 {
				return i
			}
			return len(candidates)
		})
		filled[zone]++
		if i := slices.IndexFunc(candidates, func(seat Seat) bool { return seat.Zone == zone }); i >= 0 {
			l.kept = append(l.kept, candidates[i])
			candidates = slices.Delete(candidates, i, i+1)
		} else {
			l.missing = append(l.missing, zone)
		}
	}
	return candidates
}

// spread keeps the fittest homes, as evenly over their zones as can be, and returns the rest.
func (l *layout) spread(want Spec, candidates []Seat) []Seat {
	filled := map[member.Zone]int{}
	for len(l.kept) < want.Replicas && len(candidates) > 0 {
		best := slices.MinFunc(candidates, func(a, b Seat) int {
			return cmp.Or(
				preferring(a.Healthy(), b.Healthy()),
				preferring(a.Member(), b.Member()),
				cmp.Compare(filled[a.Zone], filled[b.Zone]),
			)
		})
		filled[best.Zone]++
		l.kept = append(l.kept, best)
		candidates = slices.DeleteFunc(candidates, func(seat Seat) bool { return seat.Name == best.Name })
	}
	for range want.Replicas - len(l.kept) {
		zone := nextZone(want, filled, func(member.Zone) int { return 0 })
		filled[zone]++
		l.missing = append(l.missing, zone)
	}
	return candidates
}

// nextZone is the emptiest zone. Ties go to the majority zone, and then to the lowest cost.
func nextZone(want Spec, filled map[member.Zone]int, cost func(member.Zone) int) member.Zone {
	if len(want.Zones) == 0 {
		return ""
	}
	return slices.MinFunc(want.Zones, func(a, b member.Zone) int {
		return cmp.Or(
			cmp.Compare(filled[a], filled[b]),
			preferring(a == want.MajorityZone, b == want.MajorityZone),
			cmp.Compare(cost(a), cost(b)),
		)
	})
}

func (l *layout) keeps(seat Seat) bool {
	return slices.ContainsFunc(l.kept, func(kept Seat) bool { return kept.Name == seat.Name })
}

// joiners are the wanted homes that do not vote yet.
func (l *layout) joiners() []Seat {
	return filter(l.kept, func(seat Seat) bool { return !seat.Voter() })
}
