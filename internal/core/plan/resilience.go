package plan

import (
	"maps"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// Resilience says which failures a cluster survives now, from where its healthy voters really are.
type Resilience struct {
	// Members is how many more voters may fail.
	Members int
	// Nodes is how many machines may fail, whichever they are.
	Nodes int
	// Zones are those that hold a voter.
	Zones []member.Zone
	// FatalZones are those whose loss costs quorum.
	FatalZones []member.Zone
	// Unzoned is set if the zone of some voter is unknown.
	Unzoned bool
}

// votes reports whether a failure elsewhere would find this voter voting. That is more than Healthy, on which
// steps rely: a member that is on its way out still votes, and so does one that has yet to see its promotion.
func (v View) votes(seat Seat) bool {
	if r := seat.Report; seat.Voter() && r != nil && r.ID == seat.Peer.ID && v.Leader != nil {
		return seat.Healthy() || r.Votes || r.Learner && quorum.CaughtUp(r, v.Leader.Report)
	}
	return seat.Healthy()
}

// knowsOfRemoval reports whether the member list is older than the member's own word that it has been removed.
// Reports are read at slightly different times.
func (s Seat) knowsOfRemoval() bool {
	return s.Voter() && s.State() == member.Removed && s.Report.ID == s.Peer.ID && !s.Report.Superseded
}

// Resilience assesses the cluster as it stands.
func (v View) Resilience() Resilience {
	seats := slices.DeleteFunc(slices.Concat(v.Seats, v.Old), Seat.knowsOfRemoval)
	spare := len(filter(seats, v.votes)) - quorum.Of(len(v.Tally)-len(filter(v.Seats, Seat.knowsOfRemoval)))
	linchpin := v.Leader != nil && quorum.CheckSuccession(v.Leader.Report, reportsOf(filter(seats, func(seat Seat) bool { return seat.Name != v.Leader.Name })), len(v.Tally)) != nil
	if linchpin {
		spare = min(spare, 0)
	}
	result := Resilience{Members: max(0, spare)}
	inZone, onNode := map[member.Zone]int{}, map[string]int{}
	for _, seat := range filter(seats, Seat.Voter) {
		votes := 0
		if v.votes(seat) {
			votes = 1
		}
		if seat.Zone == "" {
			result.Unzoned = true
		} else {
			inZone[seat.Zone] += votes
		}
		onNode[seat.Node] += votes
	}
	result.Zones = slices.Sorted(maps.Keys(inZone))
	for _, zone := range result.Zones {
		if inZone[zone] > spare && inZone[zone] > 0 && (!linchpin || zone == v.Leader.Zone) {
			result.FatalZones = append(result.FatalZones, zone)
		}
	}
	for _, votes := range slices.Backward(slices.Sorted(maps.Values(onNode))) {
		if spare -= votes; spare < 0 {
			break
		}
		result.Nodes++
	}
	return result
}
