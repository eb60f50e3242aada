package plan

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// stragglerPatience is how long most copies wait at a promotion's point for the rest, which can join later.
const stragglerPatience = 2 * time.Second

// RecordPromotion begins the epoch that has won its claim, in the standby's record that has Token.
type RecordPromotion struct {
	Token     member.Token
	Promotion member.Promotion
	Claim     member.TaskResult
	AuthOff   bool
}

// InstallCopies has members turn their copies into the data of voters. The coordinator adds the template.
type InstallCopies struct {
	Names []member.Name
	Task  member.Task
}

// StartVoters is StartEpoch for the voters of a promotion. They start at once, so that none waits for one that cannot.
type StartVoters struct {
	Names []member.Name
	Token member.Token
}

func (s StartVoters) String() string   { return "start the new epoch on " + joinNames(s.Names, itself) }
func (StartVoters) step()              {}
func (RecordPromotion) String() string { return "record the promotion" }
func (s InstallCopies) String() string {
	return "make a voter of the copy on " + joinNames(s.Names, itself)
}
func (RecordPromotion) step() {}
func (InstallCopies) step()   {}

// Edit implements RosterStep.
func (s RecordPromotion) Edit(r *Roster) {
	r.editRecord(s.Token, func(record *ClusterRecord) {
		id, staged := s.Promotion.Aim.Request, s.Claim
		if slices.Contains(record.Restores.Spent, id) {
			return
		}
		staged.Token, record.Restores = s.Claim.Claimed, record.Restores.spend(id)
		*record = record.succeededBy(SettleRestore{ID: id, Staged: &staged, AuthOff: s.AuthOff})
		record.Site = Site{Promotion: &s.Promotion}
	})
}

// promote changes nothing outside the standby until its copies are at the point, and nothing in them until it has
// won the claim.
func (s *situation) promote(aim member.Aim) *Decision {
	if _, whole := aim.Token.Handover(); aim.Token != "" && !whole { // It must never pass for a failover.
		return s.refuseSwitchover(aim.Request, "%q is not a whole token; copy it again from the demoted cluster's status", aim.Token)
	}
	if telling := s.follow(aim); telling != nil && telling.Verdict == Stall {
		return s.refuseSwitchover(aim.Request, "%s", telling.Message)
	} else if telling != nil {
		return telling
	}
	voters, pending := s.awaitCopies(aim.Request)
	if pending != nil {
		return pending
	}
	lead := voters[0].Report.Standby
	if err := s.want.TooNew(lead); err != nil {
		return s.refuseSwitchover(aim.Request, "%v", err)
	} else if unfit := refuseUnfitFlags(s); unfit != nil {
		return s.refuseSwitchover(aim.Request, "%s", unfit.Message)
	} else if inheriting := s.inherit(lead.Inheritance); inheriting != nil {
		return reasoned(inheriting, ReasonPromoting)
	}
	promotion := member.Promotion{Aim: aim, Content: lead.Reached.Content}
	promotion.Aim.To = member.Point{Revision: lead.Reached.Point.Revision}
	claim := member.Task{Kind: member.TaskClaim, Promotion: new(promotion)}
	for _, seat := range s.Seats {
		if seat.Report != nil && !seat.Foreign {
			claim.Floor = max(claim.Floor, seat.Report.DataRevision)
		}
	}
	state, busy := s.followSiteTask(voters[0].Name, claim, aim.Request+string(promotion.Content), ReasonPromoting, "claiming the next epoch in the stores")
	if busy != nil {
		return busy
	} else if state.Error != "" {
		return s.refuseSwitchover(aim.Request, "%s", state.Error)
	}
	for _, seat := range voters {
		promotion.Voters = append(promotion.Voters, member.Peer{Name: seat.Name, PeerURL: seat.Address.PeerURL()})
	}
	step := RecordPromotion{Token: s.seen.Founding.Token, Promotion: promotion, Claim: state.TaskResult, AuthOff: s.want.AuthOff}
	return act(step, ReasonPromoting, "beginning epoch %d on %s", state.Epoch.Number, joinNames(voters, seatName))
}

// awaitCopies returns the members whose copies have come furthest, and are the same. Until then it returns what to do.
func (s *situation) awaitCopies(request string) ([]Seat, *Decision) {
	reached := func(seat Seat) member.Reached {
		if r := seat.Report.Standby; r != nil && r.Reached.Request == request {
			return r.Reached
		}
		return member.Reached{}
	}
	told := filter(s.layout.kept, func(seat Seat) bool { return seat.Report != nil && seat.Report.Following != "" && !seat.Foreign })
	slices.SortFunc(told, func(a, b Seat) int { return a.Name.Compare(b.Name) })
	there := filter(told, func(seat Seat) bool { return reached(seat).Content != "" })
	coming := filter(told, func(seat Seat) bool { return reached(seat).Content == "" && reached(seat).Error == "" })
	waited := slices.ContainsFunc(there, func(seat Seat) bool { return seat.Report.CheckedAt.Sub(reached(seat).At) > stragglerPatience })
	// In a failover, one that is slow may have read more than the rest can.
	ahead := slices.ContainsFunc(coming, func(seat Seat) bool {
		return s.want.Sites.Request.Token == "" && s.want.Sites.Request.To == member.Point{} && seat.Report.Standby != nil &&
			!slices.ContainsFunc(there, func(other Seat) bool { return reached(other).Point.Revision >= seat.Report.Standby.Copy.Revision })
	})
	switch {
	case len(told) == 0:
		return nil, s.refuseSwitchover(request, "no member of the standby answers")
	case len(coming) > 0 && (!waited || ahead || len(there) < len(coming)):
		return nil, wait(ReasonPromoting, "waiting for the copy on %s: %s", coming[0].Name, cmp.Or(reached(coming[0]).Waits, coming[0].Detail(), "it is catching up"))
	case len(there) == 0:
		return nil, s.refuseSwitchover(request, "%s", reached(told[0]).Error)
	}
	like := func(seat Seat) []Seat {
		return filter(there, func(other Seat) bool { return reached(other).Content == reached(seat).Content })
	}
	return like(slices.MaxFunc(there, func(a, b Seat) int {
		return cmp.Or(cmp.Compare(reached(a).Point.Revision, reached(b).Point.Revision), cmp.Compare(len(like(a)), len(like(b))))
	})), nil
}

func (s *situation) installTask() member.Task {
	return s.siteTask(member.Task{Kind: member.TaskInstall, Promotion: s.seen.Founding.Site.Promotion}, "")
}

func (s Seat) among(voters member.Peers) bool {
	return slices.ContainsFunc(voters, func(voter member.Peer) bool { return voter.Name == s.Name })
}

// installing returns how a seat's copy is being made a voter's data, and reports false if that is not to happen.
func (s *situation) installing(seat Seat) (state member.TaskState, due bool) {
	record, r := s.seen.Founding, seat.Report
	if record == nil || record.Site.Promotion == nil || r == nil || r.Token == record.Token || seat.Foreign || s.Leader != nil && !seat.Voter() ||
		!seat.among(record.Site.Promotion.Voters) {
		return state, false
	}
	if r.Staging != nil && r.Staging.ID == s.installTask().ID {
		state = *r.Staging
	}
	return state, r.Following != "" || state.Token == record.Token
}

// startPromoted starts each of a promotion's voters on its own copy. Any other member joins them later.
func startPromoted(s *situation) (blocked *Decision) {
	var untold, ready []member.Name
	for _, seat := range s.Seats {
		switch state, due := s.installing(seat); {
		case !due:
		case state.ID == "":
			untold = append(untold, seat.Name)
		case state.Error != "":
			blocked = graver(blocked, stall(ReasonSwitchoverFailed, "the copy on %s cannot be started, and is tried again: %s. `quorate recover` starts from whatever is newest", seat.Name, state.Error))
		case !state.Done:
			blocked = graver(blocked, wait(ReasonPromoting, "%s is making a voter of its copy", seat.Name))
		case s.awaitsInheritance(seat):
			blocked = graver(blocked, wait(ReasonPromoting, "waiting for %s to take up certificates from the primary's CA", seat.Name))
		default:
			ready = append(ready, seat.Name)
		}
	}
	if len(ready) > 0 {
		return act(StartVoters{ready, s.seen.Founding.Token}, ReasonPromoting, "starting %s, each on its own copy", joinNames(ready, itself))
	}
	if len(untold) > 0 {
		return act(InstallCopies{untold, s.installTask()}, ReasonPromoting, "making voters of the copies")
	} else if s.Leader != nil {
		return nil
	}
	return blocked
}

// stallOnLostCopies is for a promotion whose voters lose so many disks that they never have a first election.
func (s *situation) stallOnLostCopies() *Decision {
	record := s.seen.Founding
	if record.Site.Promotion == nil || record.ClusterID != 0 {
		return nil
	}
	voters := record.Site.Promotion.Voters
	lost := filter(s.Seats, func(seat Seat) bool {
		_, due := s.installing(seat)
		return seat.empty() && !due && seat.among(voters)
	})
	if len(voters)-len(lost) >= quorum.Of(len(voters)) {
		return nil
	}
	return stall(ReasonSwitchoverFailed, "the promotion cannot have its first election, since the copy on %s is gone. `quorate recover` starts from whatever is newest", joinNames(lost, seatName))
}

// endFollowing comes only once the promoted cluster has a leader, since it deletes copies. The members then join.
func endFollowing(s *situation) *Decision {
	left := filter(s.Seats, func(seat Seat) bool {
		state, due := s.installing(seat)
		return seat.Report != nil && seat.Report.Following != "" && (!due || state.Error != "")
	})
	if len(left) == 0 {
		return nil
	}
	return act(Follow{Names: namesOf(left)}, ReasonPromoting, "%s will get the data from the leader", joinNames(left, seatName))
}
