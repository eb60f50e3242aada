package plan

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/core/release"
)

func (s Seat) outdated() bool { return s.Drift == NeedsRestart }

// restartable reports whether a restart can reach the member and leave it any better off. A home whose
// template yields no instance at all has nothing to end, and still needs the next template.
func (s Seat) restartable() bool {
	// Damaged data is never started again, but it takes an agent to set it aside once the member is removed.
	damaged := !s.empty() && s.damage() != "" && (s.Member() || s.Report != nil)
	return !damaged && s.State() != member.Removed && s.State() != member.Stopped &&
		!s.Stopping && (s.Instance != "" || s.Problem.Kind == BadTemplate)
}

// wouldReturnUnchanged holds for a member that is still listed with no TLS, since it listens as it is listed.
func (s Seat) wouldReturnUnchanged() bool {
	if !s.onlyPlain {
		return false
	}
	self, _ := s.Report.Members.Find(s.Report.ID)
	return self.Plain()
}

// unobservedButReady reports whether only the platform vouches for the member.
func (s Seat) unobservedButReady() bool { return s.Report == nil && s.Ready }

// rejectsSpec reports whether the member shows that the template in the spec cannot run.
func (s Seat) rejectsSpec() bool { return !s.outdated() && s.badTemplate() }

func restart(seat Seat) Restart {
	return Restart{Name: seat.Name, Instance: seat.Instance, Healthy: seat.Healthy() || seat.unobservedButReady()}
}

// refuseUnfitFlags spares every member a template that is known not to run.
func refuseUnfitFlags(s *situation) *Decision {
	if why := release.Unfit(s.want.Runs.SetFlags(), parseRelease(s.want.Runs.Version)); why != "" {
		return stall(ReasonFlagsUnfit, "no member is started with spec.etcd.flags as they are: %s", why)
	}
	return nil
}

// unlessUnfit keeps a rule from starting a member with such a template.
func unlessUnfit(guarded rule) rule {
	return func(s *situation) *Decision {
		decision := guarded(s)
		if decision != nil && decision.Verdict == Act {
			return cmp.Or(refuseUnfitFlags(s), decision)
		}
		return decision
	}
}

// updateDownMembers needs no quorum: it is how a corrected spec reaches a cluster that cannot start.
func updateDownMembers(s *situation) *Decision {
	if refuseUnfitFlags(s) != nil {
		return nil
	}
	// A member that has merely crashed comes back on its old template, and would not on a rejected one.
	rejected := slices.ContainsFunc(s.Seats, Seat.rejectsSpec)
	seat, ok := first(s.Seats, func(seat Seat) bool {
		return seat.Drift != Current && seat.down() && seat.restartable() && (!rejected || seat.outdated() && seat.badTemplate())
	})
	if !ok {
		return nil
	}
	if seat.empty() {
		return act(restart(seat), ReasonOutdatedDown, "updating %s before it starts", seat.Name)
	}
	return act(restart(seat), ReasonOutdatedDown, "updating %s first: it is down", seat.Name)
}

func updateSickMembers(s *situation) *Decision {
	if slices.ContainsFunc(s.Seats, s.holdsBackTheSick) || refuseUnfitFlags(s) != nil {
		return nil
	}
	seat, ok := first(s.Seats, func(seat Seat) bool {
		return seat.outdated() && !seat.Healthy() && !seat.down() && seat.restartable() && !seat.wouldReturnUnchanged() && s.canSpare(seat)
	})
	if !ok {
		return nil
	}
	return act(restart(seat), ReasonOutdatedSick, "updating %s first: it is %s", seat.Name, seat.State())
}

func (s *situation) holdsBackTheSick(seat Seat) bool {
	// A healthy member that wants a turn may be waiting for this very member to recover.
	if seat.Report != nil && seat.leaving() && (!seat.Healthy() || seat.Report.Turn != member.TurnWanted) {
		return true
	}
	return seat.rejectsSpec() || s.Quorate() && seat.haltsRollout()
}

// canSpare reports whether an unhealthy member that runs, or may run, would be given a turn. It may hold
// the quorum together, and a pod that is deleted stops in the end even if its turn never comes.
func (s *situation) canSpare(seat Seat) bool {
	if s.Quorate() {
		return s.Tally.CheckStop(seat.Peer.ID) == nil
	}
	return !slices.ContainsFunc(s.Seats, func(other Seat) bool {
		return other.unobservedButReady() || !other.Foreign && quorum.HadLeaderLately(other.Report)
	})
}

// haltsRollout reports whether the member is on the new template and cannot run.
func (s Seat) haltsRollout() bool {
	return s.rejectsSpec() || !s.outdated() && s.Voter() && s.failing()
}

func resize(s *situation) *Decision {
	due := filter(s.Seats, func(seat Seat) bool { return seat.Drift == NeedsResize && !seat.leaving() })
	if len(due) == 0 {
		return nil
	}
	// A lower memory limit can kill a member, so a resize is held to the same standard as a restart.
	seat, sick := first(due, func(seat Seat) bool { return !seat.Healthy() && s.canSpare(seat) })
	if !sick {
		seat = due[0]
		if blocked := s.checkAllOthersServe(seat); blocked != nil {
			return blocked
		}
	}
	return act(Resize{seat.Name, seat.Instance}, ReasonResizing, "changing the resources of %s in place", seat.Name)
}

func updateHealthyMembers(s *situation) *Decision {
	if unfit := refuseUnfitFlags(s); unfit != nil {
		return unfit
	}
	if seat, ok := first(s.Seats, Seat.listedBehind); ok && s.checkAllOthersServe(seat) == nil {
		return s.securePeer(seat)
	}
	outdated := filter(s.Seats, func(seat Seat) bool { return seat.outdated() && seat.Voter() })
	// A member that does not answer may be outdated only in that its template is unknown.
	if !slices.ContainsFunc(outdated, func(seat Seat) bool { return seat.Report != nil }) {
		return nil
	}
	if seat, ok := first(outdated, func(seat Seat) bool { return seat.Report == nil && !seat.Stopping && !seat.failing() }); ok {
		return wait(ReasonMemberDown, "%s must be updated first, and its agent does not answer; no healthy member is stopped until it serves%s", seat.Name, s.prospect(seat))
	}
	seat := slices.MinFunc(outdated, func(a, b Seat) int {
		return cmp.Or(
			preferring(a.undialable(), b.undialable()),
			preferring(a.Name != s.Leader.Name, b.Name != s.Leader.Name),
			preferring(a.State() != member.Serving, b.State() != member.Serving),
		)
	})
	if blocked := s.checkRestart(seat); blocked != nil {
		return blocked
	}
	if s.betweenMinors() && parseRelease(s.want.Version).Minor != parseRelease(s.progress().Version).Minor {
		return nil // The next release restarts every member anyway.
	}
	if blocked := cmp.Or(s.checkStorage(seat), s.checkQuota(seat)); blocked != nil {
		return blocked
	}
	if seat.Peer.Plain() && (seat.Name != s.Leader.Name || len(s.Tally) == 1) {
		return s.securePeer(seat)
	}
	if seat.Name != s.Leader.Name {
		return act(restart(seat), ReasonOutdatedFollower, "updating the follower %s%s%s%s", seat.Name, s.purpose(seat), s.pauseWarning(), s.noReturn(seat))
	}
	if successor, ok := s.successor(); ok {
		return act(s.handOff(successor), ReasonOutdatedLeader, "only the leader %s is left to update, so %s takes over", seat.Name, successor.Name)
	}
	if blocked := s.awaitSuccessor(); blocked != nil {
		return blocked
	}
	return act(restart(seat), ReasonOutdatedLeader, "updating the leader %s%s%s%s", seat.Name, s.purpose(seat), s.pauseWarning(), s.noReturn(seat))
}

// purpose says what a restart is for, where no edit of the spec need have asked for it.
func (s *situation) purpose(seat Seat) string {
	switch version := s.progress().Version; {
	case version != "" && seat.runs() != parseRelease(version):
		return " to etcd " + version
	case seat.Report.Certificates.Unloaded:
		return ", so that it loads the changed CAs"
	case seat.Report.PlainPeer:
		return ", so that it listens for its peers with TLS"
	}
	return ""
}

func (s *situation) pauseWarning() string {
	if len(s.Tally) > 2 {
		return ""
	}
	return "; with fewer than three voters, requests pause until it is back"
}
