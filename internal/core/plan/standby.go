package plan

import (
	"cmp"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Follow tells members what to follow or, with nil, that they are no longer part of a standby.
type Follow struct {
	Names     []member.Name
	Following *member.Following
}

func (s Follow) String() string {
	switch {
	case s.Following == nil:
		return "delete the standby's copy on " + joinNames(s.Names, itself)
	case s.Following.Aim.Request != "":
		return "bring the copy to the promotion's point on " + joinNames(s.Names, itself)
	}
	return "follow the stores on " + joinNames(s.Names, itself)
}
func (Follow) step() {}

// A standby has no quorum to keep, so its homes come and go, and are restarted, in any order.
var standbyGoals = []rule{
	func(s *situation) *Decision { return s.follow(member.Aim{}) },
	inheritAsStandby,
	readmitAtOnce,
	discardRetired,
	createHomes,
	updateDownMembers,
	refuseForeignData,
	reportStandby,
}

// standBy ends planning for a standby.
func standBy(s *situation) *Decision {
	if !s.seen.Founding.IsStandby() {
		return nil
	}
	settled := &Decision{Verdict: Settled, Reason: ReasonStandby, Message: "the cluster is a standby, and serves no client"}
	return cmp.Or(firstToAct(s, standbyGoals), settled)
}

// Followers are the members of a standby that answer.
func (v View) Followers() []Seat {
	return filter(v.Seats, func(seat Seat) bool {
		return seat.Report != nil && seat.Report.Standby != nil && !seat.Foreign && !seat.Retiring
	})
}

// Foremost returns the follower whose copy has come furthest.
func (v View) Foremost() (Seat, bool) {
	followers := v.Followers()
	if len(followers) == 0 {
		return Seat{}, false
	}
	return slices.MaxFunc(followers, func(a, b Seat) int {
		x, y := a.Report.Standby, b.Report.Standby
		return cmp.Or(cmp.Compare(x.Epoch, y.Epoch), cmp.Compare(x.Copy.Revision, y.Copy.Revision), cmp.Compare(x.Latest.Revision, y.Latest.Revision))
	}), true
}

func (s *situation) follow(aim member.Aim) *Decision {
	record, sites := s.seen.Founding, s.want.Sites
	duty := &member.Following{Stores: s.want.Runs.Backup.Places(), Delay: sites.Delay, Token: record.Token, Epoch: record.Epoch, Demoted: record.Site.Demoted, Aim: aim}
	if from := sites.From; from.URL != "" && !slices.ContainsFunc(duty.Stores, func(own member.Place) bool { return own.URL == from.URL }) {
		duty.Stores = slices.Insert(duty.Stores, 0, from)
	}
	digest := duty.Digest()
	untold := filter(s.Seats, func(seat Seat) bool { return seat.Report != nil && !seat.Foreign && seat.Report.Following != digest })
	switch {
	case len(duty.Stores) == 0:
		return stall(ReasonStandbyFailing, "the cluster is a standby, and the spec names no store; set spec.standby.from or spec.backup.url")
	case len(untold) == 0:
		return nil
	case aim.Request != "":
		return act(Follow{namesOf(untold), duty}, ReasonPromoting, "bringing every copy to the same point")
	}
	return act(Follow{namesOf(untold), duty}, ReasonFollowing, "telling %s what to follow", joinNames(untold, seatName))
}

// inheritAsStandby takes up the primary's CA long before a promotion, since a pod may get its certificates a minute
// later. It waits for the members to agree, or two that read different stores would undo each other's word.
func inheritAsStandby(s *situation) *Decision {
	heirs := filter(s.Followers(), func(seat Seat) bool { return seat.Report.Standby.HasCredentials })
	if len(heirs) == 0 {
		return nil
	}
	inheritance := heirs[0].Report.Standby.Inheritance
	if slices.ContainsFunc(heirs, func(seat Seat) bool { return seat.Report.Standby.Inheritance.Mark != inheritance.Mark }) {
		return nil
	}
	return reasoned(s.inherit(inheritance), ReasonFollowing)
}

func reasoned(decision *Decision, reason Reason) *Decision {
	if decision != nil {
		decision.Reason = reason
	}
	return decision
}

func readmitAtOnce(s *situation) *Decision {
	if seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Returning }); ok {
		return act(Readmit{seat.Name}, ReasonRetiring, "%s is no member of an etcd cluster, and so has nothing to leave", seat.Name)
	}
	return nil
}

func reportStandby(s *situation) (worst *Decision) {
	for _, seat := range filter(s.Seats, s.layout.keeps) {
		if decision := s.judgeFollower(seat); decision != nil {
			worst = graver(worst, decision)
		}
	}
	return worst
}

func (s *situation) judgeFollower(seat Seat) *Decision {
	if seat.failing() {
		return stallOnFailure(seat)
	} else if seat.Report == nil || seat.Report.Standby == nil {
		return wait(ReasonMemberDown, "waiting for a member of the standby: %s", seat.condition())
	}
	switch r := seat.Report.Standby; {
	case r.Problem.Reason == member.StandbyNoBackups:
		return wait(ReasonFollowing, "%s", r.Problem.Message)
	case r.Problem.Reason != "":
		return stall(ReasonStandbyFailing, "%s cannot follow: %s", seat.Name, r.Problem.Message)
	case s.want.TooNew(r) != nil:
		return stall(ReasonStandbyFailing, "%v", s.want.TooNew(r))
	case r.Building && !r.Renewing || !r.HasCopy && !r.Resting:
		return wait(ReasonFollowing, "%s is making its copy", seat.Name)
	case s.awaitsInheritance(seat):
		return wait(ReasonFollowing, "waiting for %s to take up certificates from the primary's CA", seat.Name)
	}
	return nil
}

// TooNew says why the members could not run on the primary's data.
func (s Spec) TooNew(r *member.StandbyReport) error {
	if runs := s.Runs.Version; runs != "" && r.Minor > parseRelease(runs).Minor {
		return fmt.Errorf("the primary runs etcd 3.%d, whose data etcd %s cannot read; raise spec.version", r.Minor, runs)
	}
	return nil
}
