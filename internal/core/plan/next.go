package plan

import (
	"quorate.dev/quorate/internal/core/member"
)

// situation is what rules decide on.
type situation struct {
	View
	want   Spec
	seen   Observation
	layout layout
	// envoy is the agent that acts for Leader, where that is an old member.
	envoy member.Name
}

// A rule returns nil if it has nothing to say.
type rule func(*situation) *Decision

// Any decision of a gate is final: later rules rely on what the preconditions before them rule out.
var preconditions = []rule{
	supersede,
	honourPause,
	parkOrWake,
	restore,
	startEpoch,
	refuseForeignData,
	steerVersion,
	updateDownMembers,
	adopt,
	found,
	updateSickMembers,
	requireLeader,
	recordClusterID,
	holdDisputedData,
}

// A task that waits or stalls lets later goals act, so that one stuck change blocks no other.
var goals = []rule{
	discardRetired,
	removeHomeless,
	retireLearner,
	removeDamaged,
	condemnDissenter,
	setAsideRemoved,
	retireLost,
	createHomes,
	removeSurplus,
	join,
	setUsers,
	changeMinor,
	resize,
	updateHealthyMembers,
	repairSpace,
	rotateCAs,
	defragmentRoutinely,
	reportCorruptAlarm,
	reportUnhealthy,
	placeLeader,
}

// Next picks at most one step. Equal inputs give equal decisions.
func Next(want Spec, seen Observation) Decision {
	s := &situation{View: NewView(seen), want: want, seen: seen}
	s.layout = newLayout(want, s.View)
	for _, gate := range preconditions {
		if decision := gate(s); decision != nil {
			return s.notingStop(*decision)
		}
	}
	if decision := firstToAct(s, goals); decision != nil {
		return s.notingStop(*decision)
	}
	return Decision{Verdict: Settled, Reason: ReasonSettled, Message: "the cluster matches its spec"}
}

// firstToAct returns the first step, or else the first stall, or else the first wait.
func firstToAct(s *situation, tasks []rule) *Decision {
	var blocked *Decision
	for _, task := range tasks {
		switch decision := task(s); {
		case decision == nil:
		case decision.Verdict == Act:
			return decision
		case blocked == nil, blocked.Verdict == Wait && decision.Verdict == Stall:
			blocked = decision
		}
	}
	return blocked
}

func honourPause(s *situation) *Decision {
	if !s.want.Paused {
		return nil
	}
	return wait(ReasonPaused, "changes are paused; `quorate resume` lets them go on")
}

func parkOrWake(s *situation) *Decision {
	var parked, awake []member.Name
	for _, seat := range s.Seats {
		if seat.Parked {
			parked = append(parked, seat.Name)
		} else {
			awake = append(awake, seat.Name)
		}
	}
	switch {
	case s.want.Replicas > 0 && len(parked) > 0:
		return act(Wake{parked}, ReasonWaking, "starting the members that were stopped")
	case s.want.Replicas > 0 || s.progress().Adopting: // The old members may need the votes.
		return nil
	case len(awake) > 0:
		return act(Park{awake}, ReasonScaledToZero, "stopping every member and keeping its data")
	}
	return &Decision{Verdict: Settled, Reason: ReasonScaledToZero, Message: "the cluster is scaled to zero, and its data is kept"}
}

func refuseForeignData(s *situation) *Decision {
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Foreign && !seat.Retiring })
	if !ok {
		return nil
	}
	return stall(ReasonForeignData, "the disk of %s holds another cluster's data; attach the right disk, or run `quorate member replace %s`", seat.Name, seat.Name)
}

// requireLeader ends planning where no member leads: the member list may then be stale.
func requireLeader(s *situation) *Decision {
	if s.Leader != nil {
		return nil
	}
	if seat, ok := first(s.Seats, Seat.leaving); ok && s.Quorate() {
		return awaitLeaving(seat)
	}
	if lost := s.stallOnLostData(); lost != nil && !s.Quorate() {
		return lost
	}
	if seat, ok := first(s.Seats, Seat.failing); ok {
		return stallOnFailure(seat)
	}
	unhealthy := conditions(filter(s.Seats, func(seat Seat) bool { return !seat.Healthy() }))
	switch {
	case unhealthy == "":
		return wait(ReasonMemberDown, "waiting for the members to agree on the leader")
	case s.Quorate():
		return wait(ReasonMemberDown, "waiting to hear from the leader: %s", unhealthy)
	case s.seen.Founding.ClusterID == 0:
		return wait(ReasonFounding, "waiting for the first election: %s", unhealthy)
	}
	return wait(ReasonNoQuorum, "no member has a leader: %s", unhealthy)
}

func reportUnhealthy(s *situation) *Decision {
	if blocked := s.stallOnStranger(); blocked != nil {
		return blocked
	}
	if seat, ok := first(s.Seats, Seat.failing); ok {
		return stallOnFailure(seat)
	}
	if seat, ok := first(s.Seats, Seat.leaving); ok {
		return awaitLeaving(seat)
	}
	if seat, ok := first(s.Seats, func(seat Seat) bool { return !seat.Healthy() }); ok {
		return s.awaitHealth(seat)
	}
	return nil
}
