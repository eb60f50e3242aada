package plan

import (
	"cmp"
	"slices"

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

// The first precondition that has anything to say is final, so each rule may rely on what those before it
// rule out.
var preconditions = []rule{
	supersede,    // Old data must never be served beside the new, so not even a pause holds this back.
	unseal,       // Nor does anything keep clients away once no recovery is under way.
	honourHold,   // A spec that is not valid says nothing reliable, not even whether it is paused.
	refusePaused, // A request must not outlast a pause, and so this goes before it.
	refuseIdleSwitchover,
	undoDemotion, // Nor must a pause keep members stopped for a demotion that is off.
	honourPause,  // Everything below changes the cluster.
	parkOrWake,   // A parked member looks down to every rule below.
	// A restore is how a person gets out of any state that the rules below stall on.
	restore,
	switchOver,
	standBy, // From here on, the cluster is a primary.
	startEpoch,
	startPromoted,
	stallOnFence,      // Its members look removed to every rule below.
	refuseForeignData, // From here on, every disk that has data has this cluster's.
	// These need no leader: they are how a corrected spec reaches a cluster that cannot start. The version
	// comes first, so that no member is restarted onto a release that is about to be taken back.
	steerVersion,
	updateDownMembers,
	adopt,              // It has its own goals while there are old members, and forbids founding.
	unlessUnfit(found), // From here on, the cluster has a record.
	// Restarting a sick member may be what brings a leader back.
	ifItActs(queued(Rollout, updateSickMembers)),
	makeRefuge,
	requireLeader,    // From here on, the member list is current.
	recognizeDisks,   // From here on, a new claim is damage.
	recordClusterID,  // It closes the founding, after which an empty disk can only join.
	admitClients,     // No member joins a new epoch, and opens its gate, while that has the backup's users.
	holdDisputedData, // No goal may copy or remove data while it is unknown whose is right.
}

// The first goal that has a step takes it. One that waits or stalls lets later goals act, so that one stuck
// change blocks no other. Repairs come before changes, and changes before housekeeping.
var goals = []rule{
	// These free what later goals need: a node, and etcd's one place for a learner.
	endMove,
	endFollowing,
	discardRetired,
	removeHomeless,
	retireLearner,
	// A voter with no data or wrong data counts towards the quorum that is needed, and cannot help to reach
	// it. etcd adds no learner until it has gone.
	removeDamaged,
	condemnDissenter,
	setAsideRemoved,
	retireLost,
	retireSlow,
	// A successor gets its home before the member that it replaces leaves. removeSurplus waits for it to
	// vote, and stands before join for the cases in which it cannot until the other has gone.
	unlessUnfit(createHomes),
	removeSurplus,
	join,
	setUsers,                           // It restarts nothing, so taking a user's access away waits for no rollout.
	changeMinor,                        // It picks the release that the next rollout installs.
	queued(Rollout, updateSickMembers), // Here it only says that it waits, and so holds up no healing.
	queued(Rollout, resize),            // In place, where that spares a restart.
	queued(Rollout, updateHealthyMembers),
	repairSpace, // After the rollout, which may be what raises the quota.
	rotateCAs,   // Each phase waits for the restarts of the one before.
	queued(Defragmenting, defragmentRoutinely),
	// These only report what nothing above has dealt with.
	reportFenced,
	reportCorruptAlarm,
	reportUnhealthy,
	placeLeader, // Last, since every restart above may move the leader again.
}

// Next picks at most one step. Equal inputs give equal decisions.
func Next(want Spec, seen Observation) Decision {
	s := newSituation(want, seen)
	for _, precondition := range preconditions {
		if decision := s.withinCapabilities(precondition(s)); decision != nil {
			return s.notingStop(*s.weighBlockers(decision))
		}
	}
	if decision := s.weighBlockers(firstToAct(s, goals)); decision != nil {
		return s.notingStop(*decision)
	}
	// It replaces a healthy member that nobody asked to have replaced, so all else must be at rest.
	if decision := s.withinCapabilities(evenOutZones(s)); decision != nil {
		return *decision
	}
	return Decision{Verdict: Settled, Reason: ReasonSettled, Message: "the cluster matches its spec"}
}

func newSituation(want Spec, seen Observation) *situation {
	s := &situation{View: NewView(seen), want: want, seen: seen}
	if seen.Listed && want.Replicas > 0 {
		// The only host that is listed may be leaving in order to return, which is no scaling to zero.
		s.want.Replicas = max(1, len(filter(s.Seats, func(seat Seat) bool { return !seat.Retiring })))
	}
	mover, moves := seen.mover()
	for i, seat := range s.Seats {
		if moves && seat.Name == mover {
			s.Seats[i].Misfit = cmp.Or(seat.Misfit, overShare)
		}
	}
	s.layout = newLayout(s.want, s.View)
	return s
}

// ifItActs keeps a precondition's wait from holding up the goals.
func ifItActs(guarded rule) rule {
	return func(s *situation) *Decision {
		if decision := guarded(s); decision != nil && decision.Verdict == Act {
			return decision
		}
		return nil
	}
}

// firstToAct returns the first step, or else the first stall, or else the first wait.
func firstToAct(s *situation, goals []rule) *Decision {
	var blocked *Decision
	for _, goal := range goals {
		switch decision := s.withinCapabilities(goal(s)); {
		case decision == nil:
		case decision.Verdict == Act:
			return decision
		default:
			blocked = graver(blocked, decision)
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
	if lost := cmp.Or(s.stallOnLostData(), s.stallOnLostCopies()); lost != nil && !s.Quorate() {
		return lost
	}
	if seat, ok := first(s.Seats, func(seat Seat) bool {
		return seat.failing() && (!s.silent() || !seat.Retiring && !seat.Problem.Passing)
	}); ok {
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
	case s.silent() && slices.ContainsFunc(s.Seats, func(seat Seat) bool { return !seat.podStarting() && !seat.Retiring }):
		return wait(ReasonNoQuorum, "no member answers: %s. If all are gone for good, `quorate member replace` each, and then `quorate recover`", unhealthy)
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
