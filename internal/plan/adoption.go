package plan

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/member"
)

// AdoptionMode is how far an adoption may go. The zero value is "no adoption".
type AdoptionMode string

// The modes.
const (
	AdoptDryRun   AdoptionMode = "DryRun"   // look, and change nothing
	AdoptJoin     AdoptionMode = "Join"     // add members, and keep the old ones
	AdoptTakeOver AdoptionMode = "TakeOver" // add members, and remove the old ones
	AdoptAbandon  AdoptionMode = "Abandon"  // remove the added members again
)

func (f *Founding) adopts(id member.ID) bool {
	return f != nil && f.Course.Adopting && slices.Contains(f.Old, id)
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
// their leader, and nothing is updated: no turn could keep an old member from stopping at the same time.
func adopt(s *situation) *Decision {
	switch founding := s.seen.Founding; {
	case founding == nil && s.want.Adoption != "":
		return s.prepareAdoption()
	case founding == nil || !founding.Course.Adopting:
		return nil
	case s.want.Adoption == "" || s.want.Adoption == AdoptDryRun:
		return stall(ReasonAdoptionBlocked, "an adoption has begun; set spec.adopt.mode to TakeOver to finish it, or to Abandon")
	case !s.findLeader():
		return wait(ReasonNoQuorum, "no member, old or new, is seen to lead: %s", conditions(filter(slices.Concat(s.Old, s.Seats), Seat.unhealthy)))
	case s.want.Adoption == AdoptAbandon:
		return s.abandonAdoption()
	case len(s.Old) == 0:
		step := s.setCourse("complete the adoption", func(c *Course) { c.Adopting, c.PlainPeers = false, false })
		return act(step, ReasonAdopting, "the last old member has gone")
	}
	return firstToAct(s, []rule{discardRetired, retireLearner, removeDamaged, setAsideRemoved, createHomes, joinOrRemoveOld})
}

func (s Seat) unhealthy() bool { return !s.Healthy() }

// findLeader lets an agent stand in for an old member that leads, and reports whether there is a leader.
func (s *situation) findLeader() bool {
	old, leads := first(s.Old, func(seat Seat) bool { return seat.Healthy() && seat.Report.Leads() })
	envoys := filter(s.Seats, func(seat Seat) bool { return seat.Report != nil && len(seat.Report.Old) > 0 })
	if s.Leader == nil && leads && len(envoys) > 0 {
		// Members read each other's turns, so a member is the better envoy.
		s.envoy = slices.MinFunc(envoys, func(a, b Seat) int { return preferring(a.Healthy(), b.Healthy()) }).Name
		s.Leader = &old
	}
	return s.Leader != nil
}

func (s *situation) prepareAdoption() *Decision {
	if seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.HasData }); ok {
		return stall(ReasonForeignData, "%s already has data, and only a new cluster can adopt another; remove spec.adopt, or use another name", seat.Name)
	}
	if decision := createHomes(s); decision != nil {
		return decision
	}
	if seat, ok := first(s.Seats, Seat.failing); ok {
		return stallOnFailure(seat)
	}
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Report != nil && len(seat.Report.Old) > 0 })
	if !ok {
		return wait(ReasonAdopting, "waiting for an agent to look at the old members; the mode DryRun then lists what stands in the way")
	}
	if obstacles := Obstacles(s.want, s.seen.Rotation, seat.Report.Old, seat.Address); len(obstacles) > 0 {
		return stall(ReasonAdoptionBlocked, "nothing has been changed, and the cluster cannot be adopted: %s", obstacles)
	}
	leader, ok := first(s.Old, func(seat Seat) bool { return seat.Report.Leads() })
	if !ok {
		return wait(ReasonAdopting, "waiting for the old members to agree on the leader")
	}
	if s.want.Adoption == AdoptDryRun || s.want.Adoption == AdoptAbandon {
		return stall(ReasonAdoptionHeld, "nothing stands in the way of adopting the cluster %s; set spec.adopt.mode to Join or TakeOver", leader.Report.ClusterID)
	}
	founding := Founding{ClusterID: leader.Report.ClusterID, Course: Course{Version: s.want.Version, Adopting: true, PlainPeers: leader.Peer.Plain()}}
	for _, old := range s.Old {
		founding.Old = append(founding.Old, old.Peer.ID)
	}
	return act(RecordFounding{founding}, ReasonAdopting, "recording that the cluster %s is being adopted", founding.ClusterID)
}

func joinOrRemoveOld(s *situation) *Decision {
	voters := filter(s.Seats, Seat.Voter)
	// While a person may take their time, the old members keep a quorum of their own where they can.
	if enough := max(1, min(len(s.Old)-1, s.want.Replicas)); s.want.Adoption == AdoptJoin && len(voters) >= enough {
		if blocked := s.checkAllOthersServe(Seat{}); blocked != nil {
			return blocked
		}
		return stall(ReasonAdoptionHeld, "%s and the old members serve side by side. Move the clients, then set spec.adopt.mode to TakeOver", joinNames(voters, seatName))
	}
	down, isDown := first(s.Old, Seat.unhealthy)
	if decision := join(s); decision != nil && (decision.Reason != ReasonQuorumAtRisk || !isDown) {
		return decision
	} else if decision != nil {
		return wait(ReasonQuorumAtRisk, "%s; repair it, or remove it with etcdctl", down.condition())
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

func (s *situation) abandonAdoption() *Decision {
	if len(s.Old) < len(s.seen.Founding.Old) {
		return stall(ReasonAdoptionBlocked, "an old member has been removed, so it is too late to abandon the adoption; set spec.adopt.mode to TakeOver")
	}
	added := filter(s.Seats, Seat.Member)
	if len(added) == 0 {
		return stall(ReasonAdoptionHeld, "the adoption is abandoned, and the old members are on their own again; this cluster can be deleted")
	}
	if old, ok := first(s.Old, Seat.Healthy); ok && s.envoy == "" {
		return act(s.handOff(old), ReasonAdopting, "handing leadership back to %s", old.Name)
	}
	seat := slices.MinFunc(added, func(a, b Seat) int { return preferring(!a.Healthy(), !b.Healthy()) })
	switch {
	case seat.leaving() && seat.Report != nil && !seat.Report.Clientless:
		return awaitLeaving(seat)
	case seat.Healthy() && seat.State() == member.Serving:
		return act(Drain{Name: seat.Name, ID: seat.Peer.ID, Final: len(s.Tally) > 2}, ReasonAdopting, "moving the clients of %s away", seat.Name)
	}
	return s.remove(seat, ReasonAdopting, "abandoning the adoption: removing "+string(seat.Name))
}

// securePeers lists a member under TLS once it listens with TLS. Until then the others cannot dial it,
// and it gets by on the connections that it dials itself.
func securePeers(s *situation) *Decision {
	seat, ok := first(s.Seats, func(seat Seat) bool {
		return seat.Voter() && seat.Peer.Plain() && seat.Report != nil && seat.Report.Running && !seat.Report.PlainPeer
	})
	if !ok {
		return nil
	}
	order := member.MembershipOrder{Change: member.Secure, ID: seat.Peer.ID, PeerURL: seat.Peer.PeerURL}
	return act(s.change(seat.Name, order), ReasonAdopting, "the peers of %s reach it with TLS from now on", seat.Name)
}
