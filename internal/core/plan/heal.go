package plan

import (
	"cmp"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// removeDamaged removes a member whose disk is wiped, corrupt or rolled back. It has forgotten its
// votes, so it may return only under a new ID.
func removeDamaged(s *situation) *Decision {
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Member() && seat.damage() != "" })
	if !ok {
		return nil
	}
	if lost := s.stallOnLostData(); lost != nil {
		return lost
	}
	return s.remove(seat, ReasonHealing, fmt.Sprintf("replacing the member on %s: %s", seat.Name, seat.damage()))
}

// stallOnLostData has nothing to say while a quorum of voters may still have its data.
func (s *situation) stallOnLostData() *Decision {
	const remedy = "nothing is changed or deleted. Put the disks back, or see what is left with `quorate recover --dry-run`"
	voters, lost := s.lostVoters()
	switch givenUp := filter(s.Seats, func(seat Seat) bool { return seat.Retiring && seat.Report == nil }); {
	case len(s.Seats) == 0:
		return stall(ReasonDataLost, "the cluster has no member left, and is never founded twice; %s", remedy)
	case voters-len(lost) >= quorum.Of(voters):
		return nil
	case len(s.Members) == 0 && len(givenUp) > 0:
		return stall(ReasonDataLost, "no member that has the data answers (%s); %s", joinNames(givenUp, seatName), remedy)
	}
	return stall(ReasonDataLost, "%d of %d voters have lost their data (%s), which is too many to heal; %s",
		len(lost), voters, joinNames(lost, seatName), remedy)
}

func (v View) lostVoters() (voters int, lost []Seat) {
	if len(v.Members) == 0 { // No survivor says who the voters are.
		return len(v.Seats), filter(v.Seats, func(seat Seat) bool { return seat.empty() || seat.damage() != "" })
	}
	return len(v.Tally), filter(v.Seats, func(seat Seat) bool { return seat.Voter() && seat.damage() != "" })
}

// makeRefuge gives a recovery a home to begin on, once a person has given up on all that there were.
func makeRefuge(s *situation) *Decision {
	if !s.silent() || len(s.layout.kept) > 0 || len(s.Seats) == 0 || slices.ContainsFunc(s.Seats, func(seat Seat) bool { return !seat.Retiring }) {
		return nil
	}
	home := NewHome{Name: member.NameFor(s.want.Prefix, s.seen.NextOrdinal), Zone: s.layout.missing[0]}
	return act(CreateHomes{First: s.seen.NextOrdinal, Homes: []NewHome{home}}, ReasonHealing, "no member answers, so %s is prepared for `quorate recover`", home.Name)
}

// silent reports whether nothing shows that any agent runs, on a platform that could make another home.
func (s *situation) silent() bool {
	return !s.seen.Listed && !slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Report != nil || seat.Ready })
}

// removeHomeless removes a member whose home went before it ever voted: a learner, or a founder that
// never started. Any other stranger is left to a person.
func removeHomeless(s *situation) *Decision {
	for _, stranger := range s.Strangers {
		founder := slices.ContainsFunc(s.seen.Founding.Founders, func(f Founder) bool { return f.PeerURL == stranger.PeerURL })
		if stranger.Learner || founder && stranger.Name == "" {
			seat := Seat{Home: Home{Name: member.Name(stranger.ID.String())}, Peer: stranger}
			return s.remove(seat, ReasonHealing, "the member at "+stranger.PeerURL+" has no home and has never voted")
		}
	}
	return nil
}

// setAsideRemoved empties a wanted home that holds the data or the grant of a removed member. Homes
// that are empty already join first, and then whichever was tried longest ago, so that a learner that
// keeps failing starves no other.
func setAsideRemoved(s *situation) *Decision {
	joiners := s.layout.joiners()
	if slices.ContainsFunc(joiners, func(seat Seat) bool { return seat.Peer.Learner || seat.empty() && !seat.leaving() }) {
		return nil
	}
	used := filter(joiners, func(seat Seat) bool {
		return seat.Report != nil && !seat.empty() && (seat.Report.HasData || seat.Report.Token != "")
	})
	if len(used) == 0 {
		return nil
	}
	seat := slices.MaxFunc(used, func(a, b Seat) int { return cmp.Compare(a.Report.GrantedFor, b.Report.GrantedFor) })
	return act(SetAside{seat.Name, seat.Report.Disk}, ReasonHealing, "setting aside the old data of %s, so that it can join again", seat.Name)
}

// retireLost gives up on a home that has been down for too long.
func retireLost(s *situation) *Decision {
	if s.want.HealAfter == 0 || s.Tally.Spare() < 0 {
		return nil
	}
	seat, ok := first(s.Seats, s.lost)
	if !ok {
		return nil
	}
	return act(Retire{seat.Name}, ReasonHealing, "replacing %s: it has been down for over %s", seat.Name, brief(s.want.HealAfter))
}

func (s *situation) lost(seat Seat) bool {
	if seat.DownFor < s.want.HealAfter || seat.Retiring || seat.Healthy() || seat.badTemplate() {
		return false
	}
	if !seat.Voter() { // A new home that never found a place, or a volume that works, would only be followed by another.
		return seat.Report == nil && seat.Problem.Kind == NoProblem
	}
	if slices.ContainsFunc(s.Seats, func(other Seat) bool { return other.Retiring && !other.Healthy() }) {
		return false // Voters are replaced one at a time.
	}
	// Missing voters are added first, unless etcd refuses them while this one counts as down.
	itsTurn := len(s.Tally) >= s.want.Replicas || s.Tally.CheckAdd() != nil
	onlySlow := seat.Report.IsSlow() && seat.Report.Running
	return itsTurn && !onlySlow && seat.State() != member.Starting && seat.State() != member.CatchingUp && !s.onTrial(seat)
}

// retireSlow gives up on a member that stays slow. It goes on voting until its successor does. One that was never
// fast stays, or a slow zone would have its member replaced for ever.
func retireSlow(s *situation) *Decision {
	seat, ok := first(s.Seats, func(seat Seat) bool {
		r := seat.Report
		return seat.Voter() && r.Shunned() && r.Running && r.SlowFor >= s.want.HealAfter && !r.Mending && !r.NeverFast && !seat.outdated()
	})
	if !ok || s.want.HealAfter == 0 || s.checkAllOthersServe(seat) != nil || len(s.Tally) != s.want.Replicas || len(s.layout.surplus) > 0 {
		return nil
	}
	return act(Retire{seat.Name}, ReasonHealing, "replacing %s: it has been slow for over %s; %s", seat.Name, brief(s.want.HealAfter), seat.Report.Slow)
}

// onTrial reports whether the member runs a template on which no member is healthy yet. If the template
// is at fault, replacing the member would only let the rollout go on to the next.
func (s *situation) onTrial(seat Seat) bool {
	proven := slices.ContainsFunc(s.Seats, func(other Seat) bool { return other.Healthy() && !other.outdated() })
	return !proven && !seat.outdated() && seat.Report != nil
}
