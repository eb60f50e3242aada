package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// abandonDrain ends by itself, since the mode may change again before the member is removed.
const abandonDrain = time.Minute

// AdoptionMode is how far an adoption may go. The zero value is "no adoption".
type AdoptionMode string

// The modes.
const (
	AdoptDryRun   AdoptionMode = "DryRun"   // look, and change nothing
	AdoptJoin     AdoptionMode = "Join"     // add members, and keep the old ones
	AdoptTakeOver AdoptionMode = "TakeOver" // add members, and remove the old ones
	AdoptAbandon  AdoptionMode = "Abandon"  // remove the added members again
)

func (f *ClusterRecord) adopts(id member.ID) bool {
	return f != nil && f.Progress.Adopting && slices.Contains(f.Old, id)
}

// oldReports is the latest that any agent has seen of each old member.
func oldReports(seen Observation) []*member.Report {
	var latest []*member.Report
	for _, home := range seen.Homes {
		for i := 0; home.Report != nil && i < len(home.Report.Old); i++ {
			r := &home.Report.Old[i]
			switch at := slices.IndexFunc(latest, func(other *member.Report) bool { return other.ID == r.ID }); {
			case r.ID == 0 || seen.Founding != nil && !seen.Founding.adopts(r.ID):
			case at < 0:
				latest = append(latest, r)
			case r.CheckedAt.After(latest[at].CheckedAt):
				latest[at] = r
			}
		}
	}
	return latest
}

// oldSeat stands for an old member in a step. The prefix keeps its name apart from every home's.
func oldSeat(peer member.Peer, reports []*member.Report) Seat {
	name := "old/" + cmp.Or(peer.Name, member.Name(peer.ID.String()))
	seat := Seat{Home: Home{Name: name, Node: string(name)}, Peer: peer}
	if i := slices.IndexFunc(reports, func(r *member.Report) bool { return r.ID == peer.ID }); i >= 0 {
		seat.Report = reports[i]
	}
	return seat
}

// adopt decides everything while there are old members. They have no agents, so one of ours acts for
// their leader, and no healthy member is updated: no turn could keep an old one from stopping at the same time.
func adopt(s *situation) *Decision {
	switch founding := s.seen.Founding; {
	case founding == nil && s.want.Adoption != "":
		return s.prepareAdoption()
	case founding == nil || !founding.Progress.Adopting:
		return nil
	case s.want.Adoption == "" || s.want.Adoption == AdoptDryRun:
		return stall(ReasonAdoptionBlocked, "an adoption has begun; set spec.adopt.mode to TakeOver to finish it, or to Abandon")
	case s.want.Replicas == 0 && s.want.Adoption != AdoptAbandon:
		return stall(ReasonAdoptionBlocked, "stopping the new members could cost the old ones their quorum; raise spec.replicas, or set spec.adopt.mode to Abandon")
	}
	switch sick := updateSickMembers(s); {
	case sick != nil:
		return sick
	case !s.findLeader():
		return s.awaitAnyLeader()
	case len(s.Old) == 0:
		step := s.setProgress("complete the adoption", func(c *Progress) { c.Adopting, c.PlainPeers = false, false })
		return act(step, ReasonAdopting, "the last old member has gone")
	case s.want.Adoption == AdoptAbandon:
		return s.abandonAdoption()
	}
	return firstToAct(s, []rule{discardRetired, removeHomeless, retireLearner, removeDamaged, setAsideRemoved, retireLost, removeLost, createHomes, joinOrRemoveOld})
}

func (s *situation) awaitAnyLeader() *Decision {
	if s.Quorate() {
		return cmp.Or(s.stallOnStranger(), wait(ReasonMemberDown, "waiting to hear from the leader; if it is an old member, check spec.adopt.endpoints"))
	}
	if !slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Report != nil }) {
		return cmp.Or(createHomes(s), wait(ReasonMemberDown, "no agent answers, so the old members cannot be seen: %s. If one is gone for good, run `quorate member replace`", conditions(s.Seats)))
	}
	return wait(ReasonNoQuorum, "no member, old or new, is seen to lead: %s", conditions(slices.Concat(s.Old, s.Seats)))
}

// removeLost is the part of removeSurplus that cannot wait for the old members to go, since it holds them up.
func removeLost(s *situation) *Decision {
	seat, ok := first(s.layout.surplus, func(seat Seat) bool { return seat.Retiring && seat.sick() })
	if !ok {
		return nil
	}
	return s.remove(seat, ReasonRetiring, "removing "+string(seat.Name)+" from the cluster")
}

func (s Seat) unhealthy() bool { return !s.Healthy() }

// findLeader lets an agent stand in for an old member that leads, and reports whether there is a leader.
func (s *situation) findLeader() bool {
	old, leads := first(s.Old, func(seat Seat) bool { return seat.Healthy() && seat.Report.Leads() })
	envoys := filter(s.Seats, func(seat Seat) bool { return seat.Report != nil && len(seat.Report.Old) > 0 })
	if s.Leader == nil && leads && len(envoys) > 0 {
		// Members read each other's turns, so a member is the better envoy. One that is leaving takes no orders.
		s.envoy = slices.MinFunc(envoys, func(a, b Seat) int {
			return cmp.Or(preferring(!a.leaving(), !b.leaving()), preferring(a.Healthy(), b.Healthy()), preferring(a.Member(), b.Member()))
		}).Name
		s.Leader = &old
	}
	return s.Leader != nil
}

func (s *situation) prepareAdoption() *Decision {
	if seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.HasData }); ok {
		return stall(ReasonForeignData, "%s already has data, and only a new cluster can adopt another; remove spec.adopt, or use another name", seat.Name)
	}
	if decision := cmp.Or(refuseUnfitFlags(s), createHomes(s)); decision != nil {
		return decision
	}
	if seat, ok := first(s.layout.kept, Seat.failing); ok {
		return s.makeRoomToFound(seat)
	}
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Report != nil && len(seat.Report.Old) > 0 })
	if !ok {
		return wait(ReasonAdopting, "waiting for an agent to look at the old members; the mode DryRun then lists what stands in the way")
	}
	if slices.ContainsFunc(seat.Report.Old, func(old member.Report) bool { return old.Settings != nil && old.Settings.Pending }) {
		return wait(ReasonAdopting, "reading the old members' settings")
	}
	if obstacles := Obstacles(s.want, s.seen.Rotation, seat.Report.Old, seat.Address); len(obstacles) > 0 {
		return stall(ReasonAdoptionBlocked, "nothing has been changed, and the cluster cannot be adopted: %s%s", obstacles,
			strings.TrimPrefix(Compare(s.want, seat.Report.Old).remark(), "."))
	}
	leader, ok := first(s.Old, func(seat Seat) bool { return seat.Report.Leads() })
	if !ok {
		return wait(ReasonAdopting, "waiting for the old members to agree on the leader")
	}
	if s.want.Adoption == AdoptDryRun || s.want.Adoption == AdoptAbandon {
		return stall(ReasonAdoptionHeld, "nothing stands in the way of adopting the cluster %s; set spec.adopt.mode to Join or TakeOver%s",
			leader.Report.ClusterID, Compare(s.want, seat.Report.Old).remark())
	}
	founding := ClusterRecord{ClusterID: leader.Report.ClusterID, Progress: Progress{Version: s.want.Version, Adopting: true, PlainPeers: leader.Peer.Plain()}}
	for _, old := range s.Old {
		founding.Old = append(founding.Old, old.Peer.ID)
	}
	return act(RecordFounding{founding}, ReasonAdopting, "recording that the cluster %s is being adopted", founding.ClusterID)
}

func joinOrRemoveOld(s *situation) *Decision {
	voters := filter(s.Seats, Seat.Voter)
	down, isDown := first(s.Old, Seat.unhealthy)
	// While a person may take their time, the old members keep a quorum of their own where they can.
	if enough := max(1, min(len(s.Old)-1, s.want.Replicas)); s.want.Adoption == AdoptJoin && len(voters) >= enough {
		if blocked := s.checkAllOthersServe(Seat{}); blocked != nil {
			return blocked
		} else if isDown {
			return awaitOld(down, ReasonMemberDown)
		}
		return stall(ReasonAdoptionHeld, "%s and the old members serve side by side. Move the clients, then set spec.adopt.mode to TakeOver", joinNames(voters, seatName))
	}
	if decision := join(s); decision != nil && (decision.Reason != ReasonQuorumAtRisk || !isDown) {
		return decision
	} else if decision != nil {
		return awaitOld(down, ReasonQuorumAtRisk)
	}
	if blocked := s.checkAllOthersServe(Seat{}); blocked != nil {
		return blocked
	}
	if successor, ok := s.successor(); ok && s.envoy != "" {
		return act(s.handOff(successor), ReasonAdopting, "%s takes over from the old leader", successor.Name)
	}
	// From the last name down, as a StatefulSet shrinks.
	old := slices.MaxFunc(s.Old, func(a, b Seat) int { return cmp.Or(preferring(a.Healthy(), b.Healthy()), a.Name.Compare(b.Name)) })
	why := "removing " + string(old.Name) + ", whose data stays on its disk"
	if len(s.Old) == len(s.seen.Founding.Old) {
		why += "; after this the adoption cannot be abandoned"
	}
	return s.remove(old, ReasonAdopting, why)
}

func awaitOld(down Seat, reason Reason) *Decision {
	return wait(reason, "%s; repair it or, if it is gone for good, run `etcdctl member remove %s`. The adoption can then no longer be abandoned", down.condition(), down.Peer.ID)
}

func (s *situation) abandonAdoption() *Decision {
	if len(s.Old) < len(s.seen.Founding.Old) {
		return stall(ReasonAdoptionBlocked, "an old member has been removed, so it is too late to abandon the adoption; set spec.adopt.mode to TakeOver")
	}
	added := filter(s.Seats, Seat.Member)
	if len(added) == 0 {
		return stall(ReasonAdoptionHeld, "the adoption is abandoned, and the old members are on their own again; this cluster can be deleted")
	}
	healthy := filter(s.Old, Seat.Healthy)
	if len(healthy) < quorum.Of(len(s.Old)) {
		return wait(ReasonQuorumAtRisk, "not abandoning the adoption while the old members have no quorum of their own: %s", conditions(filter(s.Old, Seat.unhealthy)))
	}
	if s.envoy == "" {
		return act(s.handOff(healthy[0]), ReasonAdopting, "handing leadership back to %s", healthy[0].Name)
	}
	seat := slices.MinFunc(added, func(a, b Seat) int {
		return cmp.Or(preferring(a.unhealthy(), b.unhealthy()), preferring(a.State() != member.Serving, b.State() != member.Serving))
	})
	switch {
	case seat.leaving() && seat.Report != nil && !seat.Report.Clientless:
		return awaitLeaving(seat)
	case seat.Healthy() && seat.State() == member.Serving && s.Tally.CheckStop(seat.Peer.ID) != nil:
		return wait(ReasonQuorumAtRisk, "the clients of %s cannot be moved away while another voter is down: %s", seat.Name, conditions(filter(s.Old, Seat.unhealthy)))
	case seat.Healthy() && seat.State() == member.Serving:
		return act(Drain{Name: seat.Name, ID: seat.Peer.ID, Final: len(s.Tally) > 2, For: abandonDrain}, ReasonAdopting, "moving the clients of %s away%s", seat.Name, s.pauseWarning())
	}
	return s.remove(seat, ReasonAdopting, "abandoning the adoption: removing "+string(seat.Name))
}

// securePeer comes before the restart, since a member listens as it is listed when it starts. Members that
// restart on their own therefore always find each other.
func (s *situation) securePeer(seat Seat) *Decision {
	order := member.MembershipOrder{Change: member.Secure, ID: seat.Peer.ID, PeerURL: seat.Peer.PeerURL}
	return act(s.change(seat.Name, order), ReasonAdopting, "the peers of %s reach it with TLS once it has restarted", seat.Name)
}

// undialable reports whether the member is listed under TLS, and has yet to listen with it.
func (s Seat) undialable() bool { return s.Report != nil && s.Report.PlainPeer && !s.Peer.Plain() }

// listedBehind holds for a voter that was added with no TLS, and first started once the adoption was over, with TLS.
func (s Seat) listedBehind() bool {
	return s.Healthy() && s.Peer.Plain() && !s.Report.PlainPeer
}
