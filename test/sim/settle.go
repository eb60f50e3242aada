package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

const (
	healAfter = 2 * time.Minute
	// settleLimit allows for grace periods that run out, and for replacing every member.
	settleLimit = time.Hour
	// restTime outlasts late orders, and the steadiness that leaderZone waits for.
	restTime = 75 * time.Second
	// quietTime outlasts every timer of the planner's but that for a slow learner.
	quietTime = healAfter + 30*time.Second
)

// endStorm does what a person would: revert a bad template, resume, and supply the nodes that the spec
// needs, with none to spare unless a lone member has to move.
func (w *world) endStorm() {
	w.storm.over, w.storm.slow = true, 0
	w.coordinators[1].kill()
	w.logf("THE STORM ENDS")
	w.edit(func(spec *fakeSpec) {
		spec.template, spec.Paused = spec.lastSound, false
		// A host that is gone can never say that it has stopped.
		if w.store.adopting() || !w.kubernetes && w.countHomes((*fakeHome).lost) > 0 {
			spec.Replicas = max(spec.Replicas, 1)
		}
		if spec.Adoption != "" && spec.Adoption != plan.AdoptAbandon {
			spec.Adoption = plan.AdoptTakeOver
		}
	})
	w.correctVersion()
	spec := w.store.spec
	share := max((spec.Replicas+len(spec.Zones)-1)/len(spec.Zones), 3-spec.Replicas)
	for _, zone := range spec.Zones {
		usable := slices.DeleteFunc(slices.Clone(w.nodes), func(n *fakeNode) bool { return n.dead || n.zone != zone })
		for range share - len(usable) {
			w.addNode(zone)
		}
	}
	for _, h := range w.homes {
		h.respawn()
	}
	w.after(healAfter, w.followRemedies)
}

// followRemedies does the little that Quorate leaves to a person, and names in its stalls.
func (w *world) followRemedies() {
	w.tendAdoption()
	w.correctVersion()
	if w.etcd.fenced {
		w.unfence()
	}
	if w.needsNewEpoch() {
		w.count("a person recovers")
		w.request(w.etcd.leader == nil)
	} else if altered := w.homesThat(isAltered); w.decision.Reason == plan.ReasonDataDiverged && len(altered) > 0 {
		w.logf("a person finds that %s is wrong", altered[0].name)
		altered[0].replace()
	}
	if crowded := w.homesThat(func(h *fakeHome) bool { return h.problem().Kind == plan.Crowded }); len(crowded) > 0 {
		// No healthy voter gives up its node while the cluster is short of voters or being adopted, nor one in another zone.
		h := crowded[0]
		if w.decision.Reason == plan.ReasonUnplaceable && (w.etcd.voterCount() < w.store.spec.Replicas || w.store.adopting() || h.pinned != w.store.spec.Pinned) {
			w.logf("a person makes room for %s", h.name)
			w.count("a person makes room")
			w.addNode(h.zone)
			h.respawn()
		} else if w.decision.Reason == plan.ReasonUnplaceable && !w.store.spec.LeaveFirst {
			w.count("a person lets a member leave first")
			w.edit(func(spec *fakeSpec) { spec.LeaveFirst = true })
		}
	}
	w.replaceLostHomes()
	w.after(healAfter, w.followRemedies)
}

func (w *world) replaceLostHomes() {
	for _, h := range w.homesThat(func(h *fakeHome) bool { return h.lost() && (!h.retiring() || h.store.Home(h.name).Returning) && !h.old }) {
		unplaceable := !h.listedAsVoter() && h.problem().Kind != plan.NoProblem
		unseen := w.store.adopting() && w.countHomes(func(o *fakeHome) bool { return o.answers(0) }) == 0
		// etcd may take a healthy peer for disconnected, and the restart that cures it needs a spare vote.
		refused := w.decision.Step != nil && w.since(w.lastDone) > healAfter
		if w.store.spec.HealAfter == 0 || w.store.Founding == nil || unplaceable || unseen || refused || w.awaitsTheWritesOf(h) {
			w.logf("a person replaces %s", h.name)
			w.count("a person replaces a member")
			h.replace()
		}
	}
}

// awaitsTheWritesOf reports whether the planner leaves it to a person to give them up.
func (w *world) awaitsTheWritesOf(h *fakeHome) bool {
	return w.decision.Reason == plan.ReasonDataLost && strings.Contains(w.decision.Message, "give those writes up with `quorate member replace "+string(h.name)+"`")
}

// needsNewEpoch reports whether only a recovery or a restore can help, and there is something to make it from.
func (w *world) needsNewEpoch() bool {
	stuck := !w.recoverable() && w.etcd.leader == nil || w.decision.Reason == plan.ReasonDataDiverged || w.decision.Reason == plan.ReasonDataLost
	source := func(h *fakeHome) bool {
		return h.answers(0) && (w.backups.revision > 0 || w.etcd.leader == nil && h.disk.readable() && h.disk.applied > 0 && h.disk.state().Damage == nil && !h.claimChanged)
	}
	return stuck && w.store.Founding != nil && !w.store.adopting() && w.store.spec.Replicas > 0 && slices.ContainsFunc(w.homes, source)
}

// intact reports whether the home is a voter that can run again, or a founder that can still start.
func (h *fakeHome) intact() bool {
	if h.lost() || h.disk.state().Damage != nil || h.disk.corrupt || h.disk.unlinked || h.disk.altered || h.group() != h.etcd || h.claimChanged || !h.listedAsVoter() && len(h.etcd.members) > 0 {
		return false
	}
	if h.disk.hasWAL {
		return h.voter() && h.disk.rolledBackIn == 0
	}
	founding := h.store.Founding
	return (founding.ClusterID == 0 || h.disk.state().Grant != nil) &&
		slices.ContainsFunc(founding.Founders, func(f plan.Founder) bool { return f.Disk == h.disk.state().Disk })
}

// recoverable reports whether a quorum of voters still has its data.
func (w *world) recoverable() bool {
	founding := w.store.Founding
	voters := w.etcd.voterCount()
	if founding == nil && voters == 0 {
		return true
	}
	if voters == 0 {
		voters = len(founding.Founders)
	}
	return majority(w.countHomes((*fakeHome).intact), voters)
}

func (w *world) mustSettle() {
	restless := w.now
	atRest := func() bool {
		undetected := w.etcd.voterCount() > 1 && w.store.spec.Replicas > 0 && w.decision.Verdict == plan.Settled && slices.ContainsFunc(w.homes, isAltered)
		if w.decision.Verdict != plan.Settled && !w.abandoned() && (w.recoverable() || w.needsNewEpoch()) || undetected || w.countHomes(isAboutToChange) > 0 {
			restless = w.now
		}
		return w.since(max(restless, w.lastAct)) >= restTime
	}
	w.runUntil(w.now+settleLimit, atRest)
	if !atRest() {
		w.violate(Settles, "after %s: %s", settleLimit, w.decision)
		return
	}
	if w.abandoned() {
		w.count("ends abandoned")
		if old := w.countHomes(isOld); old != len(w.etcd.members) {
			w.violate(Settles, "the planner says that the adoption is abandoned, but %d of %d members are old", old, len(w.etcd.members))
		}
		return
	}
	if w.decision.Verdict != plan.Settled {
		w.count("ends without a quorum of disks")
		return
	}
	w.count("ends settled")
	rested := w.now
	disturbed := func() bool { return w.decision.Verdict != plan.Settled }
	if w.runUntil(rested+quietTime, disturbed); disturbed() {
		w.violate(StaysQuiet, "%s", w.decision)
	} else if difference := w.differenceFromSpec(); difference != "" {
		w.violate(Settles, "the planner says that it has, but %s", difference)
	}
}

func isAboutToChange(h *fakeHome) bool {
	drain := h.disk.state().Maintenance
	nearlyFull := h.healthy() && h.disk.bloat >= quota/10 && h.disk.bloat+h.group().inUse() >= quota/4*3
	return nearlyFull || h.etcd.fenced && h.fences[h.store.Founding.Token] != 0 || h.terminatedAt != 0 || drain != nil && drain.Until.After(h.wall())
}

func isAltered(h *fakeHome) bool { return h.disk.altered }

func (w *world) differenceFromSpec() string {
	spec := w.store.spec
	if spec.Replicas == 0 {
		if running := w.countHomes(func(h *fakeHome) bool { return h.process != nil }); running > 0 {
			return fmt.Sprintf("%d members run", running)
		}
		return ""
	}
	if len(w.homes) != spec.Replicas || len(w.etcd.members) != spec.Replicas {
		return fmt.Sprintf("there are %d homes and %d members", len(w.homes), len(w.etcd.members))
	}
	if authority := w.store.authority; authority.phase != "" || w.etcd.format != (fakeFormat{minor: parseRelease(spec.Version).minor}) {
		return fmt.Sprintf("the CAs are %+v, and etcd's version is %+v", authority, w.etcd.format)
	}
	if len(w.etcd.alarms) > 0 {
		return fmt.Sprintf("it has the alarms %v", w.etcd.alarms)
	}
	if writers := w.homesThat(func(h *fakeHome) bool { return h.workers.writing != nil }); spec.Backups.To.URL != "" && (len(writers) != 1 || spec.Replicas > 1 && writers[0] == w.etcd.leader) {
		return fmt.Sprintf("%d members write backups, or the leader does", len(writers))
	}
	inZone := map[member.Zone]int{}
	for _, h := range w.homes {
		if difference := h.differenceFrom(spec); difference != "" {
			return difference
		}
		inZone[h.node.zone]++
	}
	if inZone[spec.LeaderZone] > 0 && w.etcd.leader.node.zone != spec.LeaderZone {
		return "the leader is in zone " + string(w.etcd.leader.node.zone)
	}
	if spec.Pinned && !evenlySpread(spec.Spec, inZone) {
		return fmt.Sprintf("the zones hold %v", inZone)
	}
	return ""
}

func (h *fakeHome) differenceFrom(spec fakeSpec) string {
	wanted := spec.template
	wanted.version, wanted.release, wanted.backsUp = spec.Version, parseRelease(spec.Version), spec.Backups.To.URL != ""
	peer, _ := h.peer()
	switch state := h.state; {
	case h.old:
		return fmt.Sprintf("%s is still a member", h.name)
	case state != member.Serving || h.group() != h.etcd || h.template != wanted || h.class != spec.class || h.retiring() || h.claimChanged:
		return fmt.Sprintf("%s is %s on template %v and class %d", h.name, state, h.template, h.class)
	case peer.Plain() || h.process.plain:
		return fmt.Sprintf("%s takes raft traffic with no TLS", h.name)
	case h.process.trust != h.store.authority.trust():
		return fmt.Sprintf("%s trusts the CAs %v", h.name, h.process.trust)
	}
	return ""
}

func evenlySpread(spec plan.Spec, inZone map[member.Zone]int) bool {
	var counts []int
	total := 0
	for _, zone := range spec.Zones {
		counts, total = append(counts, inZone[zone]), total+inZone[zone]
	}
	return total == spec.Replicas && slices.Max(counts)-slices.Min(counts) <= 1 &&
		(spec.MajorityZone == "" || majority(inZone[spec.MajorityZone], total))
}
