package sim

import (
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/observe"
)

// Invariant names a promise.
type Invariant string

// The promises that a run checks.
const (
	StopKeepsQuorum        Invariant = "a member that stops in turn leaves a quorum"
	ChangeKeepsQuorum      Invariant = "a membership change leaves a quorum"
	PlanKeepsQuorum        Invariant = "no restart is planned that would cost quorum"
	SickFirst              Invariant = "no healthy member is updated while another is down"
	LeaderLast             Invariant = "the leader hands off before it is updated"
	BadTemplateStops       Invariant = "a rejected template reaches no further member"
	MisspellingsAreCaught  Invariant = "a misspelled flag restarts no member"
	AddBeforeRemove        Invariant = "a healthy member stays until its successor votes"
	EmptyDiskWaits         Invariant = "an empty disk starts only under a new ID, or as a recorded founder"
	VotersKeepTheirHome    Invariant = "the home of a voter is never discarded"
	DrainBeforeRemove      Invariant = "a member's clients are moved before it is removed"
	OneMinorAtATime        Invariant = "no member skips a minor version"
	FloorFirst             Invariant = "every member passes the patch floor before the next minor"
	DataStaysReadable      Invariant = "no healthy member is given a release that refuses its data"
	PeersTrustEachOther    Invariant = "members always trust each other's certificates"
	PeersCanDial           Invariant = "of any two voters, one can dial the other"
	OldMembersStay         Invariant = "an adoption goes no further than its mode"
	OldMembersKeepQuorum   Invariant = "new members are not shut down during an adoption"
	HostsAreListed         Invariant = "no home is made where a person lists the hosts"
	PauseHolds             Invariant = "a pause or a hold lets nothing begin"
	EpochsAreAskedFor      Invariant = "each epoch begins at a request of its own"
	EndedEpochStops        Invariant = "a member that has heard of the end of its epoch takes no client"
	FencedDataStaysDown    Invariant = "a member with no healthy peer starts no data that the store has fenced"
	NoRequestLiesInWait    Invariant = "no request stays pending through a pause"
	ClientsAreKept         Invariant = "a cluster that inherits credentials starts no member without them"
	RecoveryIsNeeded       Invariant = "no recovery is prepared while a member that answers has a steady leader"
	RecoveryLosesNoMore    Invariant = "no member that a recovery has compared takes a write afterwards"
	UsersComeFirst         Invariant = "a new epoch takes no client until spec.auth holds"
	VotersKeepTheirData    Invariant = "the data of a voter is never set aside"
	SpareVoteStays         Invariant = "a move with no fault keeps the spare vote, and the status says so"
	VerdictsAreTrue        Invariant = "no member is found slow that is not"
	SlowMembersAreSpared   Invariant = "a slow member soon has neither leadership nor clients, and an update gives it none"
	FlappingIsDamped       Invariant = "a member that flaps moves leadership less and less often"
	HandOffsAreChecked     Invariant = "a leader does not stop while its followers cannot make a quorum"
	RebootsTakeTurns       Invariant = "members that are all told to stop get through their turns within the grace period"
	SwitchoversLoseNothing Invariant = "an epoch that begins with a token has every write that its parent ever acknowledges"
	OnePrimary             Invariant = "of two that go on from one epoch by way of the same store, one wins"
	VotersBeginAlike       Invariant = "the voters of a promotion begin with the same data"
	EndsWithOnePrimary     Invariant = "once faults stop, one site serves and the other follows it"
	Settles                Invariant = "the cluster settles once faults stop"
	StaysQuiet             Invariant = "a settled cluster is left alone"
)

// record is what the checks remember of a home.
type record struct {
	// tracked is whether it was a healthy voter after the last event.
	tracked                 bool
	healthySince, healthyAt time.Duration
	// followedAt is when it last had a leader.
	followedAt time.Duration
	// askedLeaderlessUntil is the end of a read of its peers that it began with no leader for long. Nobody can
	// foresee an election during that.
	askedLeaderlessUntil time.Duration
	// wipedDisk is the ID that a wipe has last taken from it, and wipedAt when.
	wipedDisk member.DiskID
	wipedAt   time.Duration
	// yielded is set if its health last ended because it stopped in turn.
	yielded bool
	// lostInstance is the pod that ran when its node died.
	lostInstance member.RunID
	// reached is the state that its lifecycle was last seen in.
	reached lifecycleState
}

func (h *fakeHome) trackHealth() {
	healthy := h.healthy()
	if healthy && !h.tracked {
		h.healthySince, h.yielded = h.now, false
	}
	if healthy || h.tracked {
		h.healthyAt = h.now
	}
	if healthy {
		h.group().healthyAt = h.now
	}
	if h.follows() {
		h.followedAt = h.now
	}
	h.tracked = healthy
}

func (w *world) violate(invariant Invariant, format string, args ...any) {
	if w.result.Violation == nil {
		w.result.Violation = &Violation{Seed: w.seed, Invariant: invariant, Detail: fmt.Sprintf(format, args...)}
	}
}

// healthyAfter reports whether the member was healthy at some moment from then on.
func (h *fakeHome) healthyAfter(then time.Duration) bool {
	return h.healthy() || h.healthyAt != 0 && h.healthyAt >= then
}

// countsSince reports whether a turn announced at the given time may rely on this voter. Nobody can foresee
// a fault, so one that struck later is excused. A stop in turn never is.
func (h *fakeHome) countsSince(announcedAt time.Duration) bool {
	return h.voter() && h.group() == h.etcd && (h.healthy() || h.healthyAfter(announcedAt) && !h.yielded) || h.struckSince(announcedAt)
}

// struckSince covers a voter that lost its very identity to a fault.
func (h *fakeHome) struckSince(then time.Duration) bool {
	return h.disk.member == 0 && h.healthyAfter(then) && !h.yielded && h.listedAsVoter()
}

func (h *fakeHome) listedAsVoter() bool {
	return slices.ContainsFunc(h.etcd.members, func(p member.Peer) bool { return p.PeerURL == h.peerURL && !p.Learner })
}

// mayStopWithNoTurn lists what excuses a stop, by the truth and not by what the lifecycle has made of it.
func (h *fakeHome) mayStopWithNoTurn() bool {
	outOfTime := h.terminatedAt != 0 && h.since(h.terminatedAt) >= h.grace-15*time.Second
	doing, _ := h.core.Doing()
	return h.shutDown || doing == lifecycle.Demote && h.store.spec.askedToDemote || outOfTime || h.etcd.fenced || h.succeeded() || h.group() != h.etcd || h.disk.unlinked || !h.up() || h.thawedLately() ||
		h.longLeaderless() || h.now <= h.askedLeaderlessUntil
}

// thawedLately allows for the agent's last check, which may have found etcd frozen.
func (h *fakeHome) thawedLately() bool {
	return h.process.thawed && h.since(h.process.upSince) <= 5*time.Second
}

func (h *fakeHome) checkStop(announcedAt time.Duration) {
	others := h.countHomes(func(o *fakeHome) bool { return o != h && o.countsSince(announcedAt) })
	if voters := h.etcd.voterCount(); h.up() && h.voter() && h.group() == h.etcd && voters > 2 && !majority(others, voters) {
		h.violate(StopKeepsQuorum, "%s stops and leaves %d of %d voters healthy", h.name, others, voters)
	}
}

// checkHeeded follows the step in which the lifecycle got these reports.
func (h *fakeHome) checkHeeded(peers []*member.Report) {
	if grant := h.disk.state().Grant; grant != nil && h.gateOpen && slices.ContainsFunc(peers, func(r *member.Report) bool {
		return r != nil && slices.Contains(r.Epoch.Former, grant.Token)
	}) {
		h.violate(EndedEpochStops, "%s serves the data of %s", h.name, grant.Token)
	}
}

// checkStart allows for a fence that came, or a peer that was healthy, while the member was deciding to start.
func (h *fakeHome) checkStart(grant *member.Grant) {
	const deciding = 2 * time.Minute
	if h.store.authority.inherited != "" && h.files.inherited == "" {
		h.violate(ClientsAreKept, "%s starts with the files of %+v", h.name, h.files)
	}
	if grant == nil || !h.disk.hasWAL || !h.template.backsUp || h.fences[grant.Token] == 0 || h.since(h.fencedAt[grant.Token]) < deciding {
		return
	}
	if h.since(h.group().healthyAt) > deciding {
		h.violate(FencedDataStaysDown, "%s starts on the data of %s", h.name, grant.Token)
	}
}

func (h *fakeHome) checkSetAside() {
	if h.process != nil || h.disk.hasWAL && h.group() == h.etcd && h.voter() && h.disk.state().Former == nil {
		h.violate(VotersKeepTheirData, "%s is a voter, or its etcd runs", h.name)
	}
}

func (h *fakeHome) checkUsers() {
	if h.gateOpen && h.group().restored {
		h.violate(UsersComeFirst, "%s serves with the users of a backup", h.name)
	}
}

// checkQuorumLost passes over an etcd that has a leader, and lately could not tell its agent so.
func (w *world) checkQuorumLost(s *survey) {
	for i, h := range s.homes {
		if r, p := s.seen.Homes[i].Report, h.process; r != nil && r.Run == h.launched && h.group() == w.etcd && h.follows() &&
			p.leaderSince+10*time.Second < s.startedAt && !p.frozen && !p.thawed && !p.defragmenting && !p.clientless && r.CheckedAt.After(h.wall().Add(-10*time.Second)) {
			w.violate(RecoveryIsNeeded, "%s has had a leader for %s", h.name, w.since(p.leaderSince))
		}
	}
}

// checkRecovery runs as a recovery's epoch is recorded. A seal lapses, and is lost with its agent.
func (w *world) checkRecovery(s *survey) {
	for i, h := range s.homes {
		compared := s.seen.Homes[i].Report != nil && s.seen.Homes[i].Report.Running && s.seen.Homes[i].Report.Run == h.launched
		if compared && h.group() == w.etcd && h.follows() && h.gateOpen && w.since(s.startedAt) < member.SealLength/2 && s.spec.Backups.Request == w.store.spec.Backups.Request && w.coordinators[1].stop == nil {
			w.violate(RecoveryLosesNoMore, "%s takes writes", h.name)
		}
	}
}

// enterEpoch has the checks follow the record.
func (w *world) enterEpoch(token member.Token) {
	if group := w.groupOf(token); group != w.etcd {
		w.etcd, group.changedAt = group, w.now
		w.logf("EPOCH %s", token)
		if w.requests--; w.requests < 0 {
			w.violate(EpochsAreAskedFor, "nobody asked for %s", token)
		}
	}
}

// checkSpareVote runs after every event. A status is made of reports that are read at different times, so
// it is also judged with the leader's report as it was one event ago.
func (w *world) checkSpareVote() {
	if voters := w.etcd.voterCount(); !majority(w.countHomes(func(h *fakeHome) bool { return h.voter() && h.follows() })-1, voters) {
		w.violate(SpareVoteStays, "too few of %d voters vote", voters)
	}
	seen := w.store.Observed()
	for i, home := range seen.Homes {
		seen.Homes[i].Report = w.homeAt(home.Address).report(0, observe.Cached)
	}
	now := plan.NewView(seen)
	views := []plan.View{now}
	for i, home := range seen.Homes {
		if earlier := w.leadersReport; earlier != nil && earlier.Name == home.Name {
			seen.Homes[i].Report = earlier
			views = append(views, plan.NewView(seen))
		}
	}
	for _, view := range views {
		if view.Leader != nil && view.Resilience().Members < 1 {
			w.violate(SpareVoteStays, "the status shows %d of %d voters healthy, and none to spare", view.Tally.Healthy(), len(view.Tally))
		}
	}
	if w.leadersReport = nil; now.Leader != nil {
		w.leadersReport = now.Leader.Report
	}
}

// learnerLag is how many entries a learner may be behind when it is promoted: five seconds of writes.
const learnerLag = uint64(5 * time.Second / writeEvery)

// checkChange runs on the new member list.
func (e *fakeEtcd) checkChange(order member.MembershipOrder, announcedAt time.Duration) {
	w := e.world
	if e != w.etcd {
		return
	}
	healthy := w.countHomes(func(h *fakeHome) bool {
		promoted := order.Change == member.Promote && h.disk.member == order.ID
		return h.countsSince(announcedAt) || promoted && h.followedAt >= announcedAt && h.disk.applied+learnerLag >= uint64(announcedAt/writeEvery)
	})
	if voters := w.etcd.voterCount(); order.Change != member.AddLearner && order.Change != member.Secure && !majority(healthy, voters) {
		w.violate(ChangeKeepsQuorum, "%s leaves %d of %d voters healthy", order.Change, healthy, voters)
	}
}

func (h *fakeHome) checkFounder(grant *member.Grant) {
	founding := h.store.Founding
	if h.groupOf(grant.Token) != h.etcd { // The record of its epoch is gone.
		return
	}
	disk := h.disk.state().Disk
	if disk == "" && h.since(h.wipedAt) < time.Second { // It was empty anyway, and the start was under way.
		disk = h.wipedDisk
	}
	recorded := founding != nil && founding.Token == grant.Token && len(founding.Founders) == len(grant.Members) &&
		slices.ContainsFunc(founding.Founders, func(f plan.Founder) bool { return f.Name == h.name && f.Disk == disk })
	if !recorded {
		h.violate(EmptyDiskWaits, "%s founds a cluster on %s, which is not on record", h.name, disk)
	}
}

func (h *fakeHome) checkFirstStart() {
	if life, published := h.group().published[h.disk.member]; published && life != h.disk.life {
		h.violate(EmptyDiskWaits, "%s starts empty as %s, and has forgotten that member's votes", h.name, h.disk.member)
	}
}

func (h *fakeHome) checkDiscard() {
	if peer, _ := h.peer(); h.voter() && h.group() == h.etcd && peer.Name != "" {
		h.violate(VotersKeepTheirHome, "%s is discarded while it votes", h.name)
	}
}

// checkStep holds the planner to what was true throughout its survey. The agents' turns would mask a
// bad restart for a while, but a deleted pod stops in the end.
func (w *world) checkStep(s *survey, step plan.Step) {
	if !endsSomething(step) && (s.spec.Paused || slices.ContainsFunc(s.seen.Blockers, func(b plan.Blocker) bool { return b.Holds })) {
		w.violate(PauseHolds, "the step is to %s", step)
	}
	if w.checkAdoption(s, step); w.etcd.changedAt >= s.startedAt {
		return
	}
	switch step := step.(type) {
	case plan.Restart:
		w.checkRestart(s, s.home(step.Name))
		w.checkSpread(s, s.home(step.Name))
		w.checkReadable(s, s.home(step.Name))
	case plan.SetProgress:
		w.checkFloor(s, step)
	case plan.RunTask:
		if step.Task.Restore.Recover && step.Task.Token == w.store.Founding.Token {
			w.checkQuorumLost(s)
		}
	case plan.ChangeMembership:
		if h := w.etcd.homeOf(step.Order.ID); step.Order.Change == member.Remove && h != nil {
			w.checkRemoval(s, h)
		}
	}
}

// endsSomething reports whether a step only ends an old epoch, a request or a seal.
func endsSomething(step plan.Step) bool {
	switch step := step.(type) {
	case plan.Supersede:
		return true
	case plan.SettleRestore:
		return step.Staged == nil
	case plan.Demote:
		return step.Order.Undo
	case plan.Seal:
		return step.Request == ""
	default:
		return false
	}
}

// seenHealthy reports whether the member was healthy throughout the survey, and said so.
func (h *fakeHome) seenHealthy(s *survey) bool {
	home, _ := s.seen.Home(h.name)
	return h.tracked && h.healthySince < s.startedAt && home.Report.Healthy()
}

// newsOf is from when on a survey can tell of a member. One whose reads are late is known only as of its last.
func (s *survey) newsOf(h *fakeHome) time.Duration {
	if home, _ := s.seen.Home(h.name); home.Report != nil && home.Report.Late {
		return s.startedAt - h.readDelay() - 2*time.Second
	}
	return s.startedAt
}

func (w *world) checkRestart(s *survey, h *fakeHome) {
	if !h.up() || !h.voter() || h.group() != w.etcd || h.process.upSince >= s.startedAt {
		return
	}
	voters := w.etcd.voterCount()
	others := w.countHomes(func(o *fakeHome) bool { return o != h && o.listedAsVoter() && o.healthyAfter(s.newsOf(o)) })
	home, _ := s.seen.Home(h.name)
	// With no leader for long, or none that any agent tells of, a restart is how a revert gets through.
	blind := home.Report == nil && !home.Ready && !slices.ContainsFunc(s.seen.Reports(), tellsOfQuorum)
	hopeless := blind || h.longLeaderless() || h.process.leaderSince >= s.startedAt
	switch {
	case voters > 2 && !majority(others, voters) && !hopeless:
		w.violate(PlanKeepsQuorum, "restarting %s would leave %d of %d voters healthy", h.name, others, voters)
	case h.seenHealthy(s) && others < voters-1:
		w.violate(SickFirst, "%s is healthy, and only %d of the other %d voters are", h.name, others, voters-1)
	case h.seenHealthy(s) && voters > 1 && w.etcd.leader == h && h.process.leaderSince < s.startedAt:
		w.violate(LeaderLast, "%s leads", h.name)
	}
}

func (w *world) checkSpread(s *survey, h *fakeHome) {
	if s.spec.template.flaw != rejected || h.group() != w.etcd || h.template.flaw != sound || !h.voter() {
		return
	}
	for i, other := range s.homes {
		seen := s.seen.Homes[i]
		if other != h && seen.Drift == plan.Current && seen.Report != nil && seen.Report.Fault == member.Rejected {
			if own, _ := s.seen.Home(h.name); own.Problem.Kind != plan.BadTemplate && (own.Report == nil || own.Report.Fault != member.Rejected) {
				w.violate(BadTemplateStops, "%s is to get the template that %s has rejected", h.name, other.name)
			}
		}
	}
}

func (w *world) checkRemoval(s *survey, h *fakeHome) {
	crowded := s.spec.LeaveFirst && slices.ContainsFunc(s.seen.Homes, func(home plan.Home) bool { return home.Problem.Kind == plan.Crowded })
	abandoning := s.spec.Adoption == plan.AdoptAbandon && s.seen.Founding.Progress.Adopting
	if home, _ := s.seen.Home(h.name); home.State() == member.Serving && home.Damage == "" && h.seenHealthy(s) {
		w.violate(DrainBeforeRemove, "%s serves clients", h.name)
	}
	if h.seenHealthy(s) && !h.claimChanged && !crowded && !abandoning && w.etcd.voterCount() <= s.replicas() {
		w.violate(AddBeforeRemove, "%s is to be removed from %d voters, and the spec asks for %d", h.name, w.etcd.voterCount(), s.replicas())
	}
}

// replicas is how many members are asked for. A listed host that is replaced has no successor to wait for.
func (s *survey) replicas() int {
	if s.seen.Listed {
		return len(slices.DeleteFunc(slices.Clone(s.seen.Homes), func(home plan.Home) bool { return home.Retiring }))
	}
	return s.spec.Replicas
}

func tellsOfQuorum(r *member.Report) bool {
	return r.Healthy() || r != nil && slices.ContainsFunc(r.Old, func(old member.Report) bool { return old.Healthy() })
}
