package plan

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// discardRetired ends unwanted homes that are no members. The mark comes first: it is durable, so no
// coordinator with an older view promotes a member whose home is about to go.
func discardRetired(s *situation) *Decision {
	seat, ok := first(s.layout.surplus, func(seat Seat) bool { return !seat.Member() })
	switch {
	case len(s.Seats) == 1 && s.Seats[0].Returning && s.Seats[0].Voter():
		return act(Readmit{s.Seats[0].Name}, ReasonRetiring, "%s now holds the only copy of the data, and so is not replaced", s.Seats[0].Name)
	case !ok:
		return nil
	case seat.Returning && seat.Report != nil && seat.Report.HasData: // It may be another cluster's, which would stall this one.
		return act(SetAside{seat.Name, seat.Report.Disk}, ReasonRetiring, "setting aside the old data of %s, so that it can join again", seat.Name)
	case seat.Returning:
		return act(Readmit{seat.Name}, ReasonRetiring, "%s has left, and joins again as a new member", seat.Name)
	case seat.Retiring:
		return act(Discard{seat.Name}, ReasonRetiring, "%s is not a member; Quorate deletes none of its data", seat.Name)
	}
	return act(Retire{seat.Name}, ReasonRetiring, "%s is not needed", seat.Name)
}

// removeSurplus takes voters out one at a time: once their successor votes, or before that if they
// are down or, where the spec allows it, hold the only node that it fits.
func removeSurplus(s *situation) *Decision {
	seat, ok := s.nextToLeave()
	if !ok {
		return nil
	}
	if seat.Healthy() {
		if blocked := s.checkAllOthersServe(seat); blocked != nil {
			return blocked
		}
	}
	if err := s.Tally.CheckRemove(seat.Peer.ID); err != nil {
		return wait(ReasonQuorumAtRisk, "not removing %s: %v", seat.Name, err)
	}
	if !seat.Retiring {
		return act(Retire{seat.Name}, ReasonRetiring, "%s leaves the cluster: %s", seat.Name, s.whySurplus(seat))
	}
	switch {
	case seat.leaving() && seat.Report != nil && !seat.Report.Clientless:
		return awaitLeaving(seat)
	case seat.Healthy() && seat.State() == member.Serving && seat.Name != s.Leader.Name:
		return act(Drain{Name: seat.Name, ID: seat.Peer.ID, Final: len(s.Tally) > 2}, ReasonRetiring, "moving the clients of %s to the other members%s", seat.Name, s.pauseWarning())
	}
	return s.remove(seat, ReasonRetiring, "removing "+string(seat.Name)+" from the cluster")
}

func (s *situation) nextToLeave() (Seat, bool) {
	surplus := filter(s.layout.surplus, Seat.Voter)
	if len(surplus) == 0 {
		return Seat{}, false
	}
	inZone := map[member.Zone]int{}
	for _, seat := range filter(s.Seats, Seat.Voter) {
		inZone[seat.Zone]++
	}
	slices.SortStableFunc(surplus, func(a, b Seat) int {
		return cmp.Or(
			preferring(!a.Healthy(), !b.Healthy()),
			preferring(a.Retiring, b.Retiring),
			// One that was drained goes first, or the other may be the last that serves.
			preferring(a.Retiring && a.State() != member.Serving, b.Retiring && b.State() != member.Serving),
			preferring(a.Returning, b.Returning), // Its successor can only join once it has gone.
			cmp.Compare(inZone[b.Zone], inZone[a.Zone]),
			preferring(!a.Report.Leads(), !b.Report.Leads()),
		)
	})
	if len(s.Tally) > s.want.Replicas {
		return s.nextInScaleIn(surplus), true
	}
	if len(s.Tally) < s.want.Replicas && surplus[0].Healthy() {
		return Seat{}, false
	}
	return s.nextBeforeSuccessor(surplus)
}

// nextInScaleIn prefers a sick voter even to the zones' balance, which a move restores afterwards.
func (s *situation) nextInScaleIn(surplus []Seat) Seat {
	unfit := surplus[0].Misfit != "" || s.want.excludes(surplus[0].Zone)
	replacing := surplus[0].Retiring || len(s.Tally) == s.want.Replicas+1 && unfit
	if sick, ok := first(s.layout.kept, Seat.sick); ok && surplus[0].Healthy() && !replacing {
		return sick
	}
	return surplus[0]
}

// sick reports whether a voter is unhealthy for more than a restart.
func (s Seat) sick() bool {
	state := s.State()
	restarting := s.leaving() || state == member.Starting || state == member.Bootstrapping || state == member.CatchingUp
	return s.Voter() && !s.Healthy() && (!restarting || s.DownFor >= failedLearnerLimit)
}

// passingTrouble is longer than an election or a crash takes. A voter that is removed for one of those
// leaves the cluster with no spare vote until its successor has caught up.
const passingTrouble = 10 * time.Second

func (s Seat) sickForGood() bool {
	return s.sick() && (s.DownFor >= passingTrouble || s.Foreign || s.Damage != "")
}

func (s *situation) nextBeforeSuccessor(surplus []Seat) (Seat, bool) {
	for _, joiner := range s.layout.joiners() {
		crowded := joiner.Problem.Kind == Crowded
		// A voter that is down may yet return, so it stays until there is a home to take its place.
		if surplus[0].sickForGood() && (joiner.empty() || crowded) {
			return surplus[0], true
		}
		// Removing first costs a spare vote. Below three voters it would cost the cluster's only copy.
		if crowded && s.want.LeaveFirst && len(s.Tally) >= max(3, s.want.Replicas) {
			if seat, ok := first(surplus, func(seat Seat) bool { return !s.want.Pinned || seat.Zone == joiner.Zone }); ok {
				return seat, true
			}
		}
	}
	return Seat{}, false
}

func (s *situation) whySurplus(seat Seat) string {
	switch {
	case seat.Misfit != "":
		return seat.Misfit
	case s.want.excludes(seat.Zone):
		return "its zone is not in placement.zones"
	case !s.want.Pinned || s.layout.keeps(seat):
		return "there are more voters than the spec asks for"
	}
	return overShare
}

const overShare = "its zone has more voters than its share"

// remove is the one check before a member is removed from etcd.
func (s *situation) remove(seat Seat, reason Reason, why string) *Decision {
	if err := s.Tally.CheckRemove(seat.Peer.ID); err != nil {
		return wait(ReasonQuorumAtRisk, "not removing %s: %v", seat.Name, err)
	}
	if seat.Name != s.Leader.Name {
		order := member.MembershipOrder{Change: member.Remove, ID: seat.Peer.ID}
		return act(s.change(seat.Name, order), reason, "%s", why)
	}
	successor, ok := s.successor()
	if !ok {
		return cmp.Or(s.awaitSuccessor(), wait(ReasonQuorumAtRisk, "not removing the leader %s: no other member can take over", seat.Name))
	}
	return act(s.handOff(successor), reason, "the leader %s is to be removed, so %s takes over", seat.Name, successor.Name)
}
