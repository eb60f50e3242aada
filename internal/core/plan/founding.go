package plan

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// found takes a cluster from nothing to its founders' first start.
func found(s *situation) *Decision {
	if s.seen.Founding == nil {
		return s.foundWithBackups(recordFounding(s))
	}
	var grants []Delivery
	for _, founder := range s.seen.Founding.Founders {
		seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Name == founder.Name })
		if ok && seat.empty() && seat.Report.Disk == founder.Disk && s.neverStarted(seat) {
			grants = append(grants, Delivery{To: seat.Name, Grant: foundingGrant(s.seen.Founding, founder)})
		}
	}
	if len(grants) == 0 {
		return nil
	}
	return act(DeliverGrants{grants}, ReasonFounding, "starting the founding members")
}

// neverStarted guards against a disk that was rolled back to before its grant.
func (s *situation) neverStarted(seat Seat) bool {
	if s.Leader != nil {
		return seat.Voter() && seat.Peer.Name == ""
	}
	return s.seen.Founding.ClusterID == 0 && seat.Peer.Name == ""
}

func foundingGrant(founding *ClusterRecord, founder Founder) member.Grant {
	grant := member.Grant{Disk: founder.Disk, Token: founding.Token}
	for _, f := range founding.Founders {
		grant.Members = append(grant.Members, member.Peer{Name: f.Name, PeerURL: f.PeerURL})
	}
	return grant
}

func recordFounding(s *situation) *Decision {
	if seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.Token != "" }); ok {
		return act(RecordFounding{ClusterRecord{Token: seat.Report.Token}}, ReasonFounding, "%s already has data, so the cluster is not founded again", seat.Name)
	}
	if seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.HasData }); ok {
		return stall(ReasonForeignData, "the disk of %s holds etcd data that Quorate did not write; move it away, or use an empty disk", seat.Name)
	}
	if decision := createHomes(s); decision != nil {
		decision.Reason = ReasonFounding
		return decision
	}
	if seat, ok := first(s.layout.kept, Seat.failing); ok {
		return s.makeRoomToFound(seat)
	}
	// An unwanted home is waited for too: its disk may hold a cluster whose record is lost.
	absent := filter(s.Seats, func(seat Seat) bool {
		if s.layout.keeps(seat) {
			return !seat.empty() && seat.State() != member.Standby || seat.Stopping
		}
		return !seat.dispensable()
	})
	if len(absent) > 0 {
		return wait(ReasonFounding, "founding needs every member reachable and empty; waiting for %s", joinNames(absent, seatName))
	}
	var founding ClusterRecord
	for _, seat := range filter(s.Seats, s.layout.keeps) {
		founding.Founders = append(founding.Founders, Founder{Name: seat.Name, Disk: seat.Report.Disk, PeerURL: seat.Address.PeerURL()})
	}
	return act(RecordFounding{founding}, ReasonFounding, "recording which disks found the cluster")
}

// dispensable reports whether an unwanted home need not be heard from before founding.
func (s Seat) dispensable() bool {
	return s.empty() || s.State() == member.Standby || s.Retiring || s.failing()
}

// makeRoomToFound discards an unwanted home only if it may be in a founder's way. Otherwise it stays
// until there is a leader.
func (s *situation) makeRoomToFound(founder Seat) *Decision {
	seat, ok := first(s.layout.surplus, Seat.dispensable)
	switch {
	case !ok || founder.Report != nil || founder.badTemplate():
		return stallOnFailure(founder)
	case seat.Retiring:
		return act(Discard{seat.Name}, ReasonRetiring, "%s is not needed", seat.Name)
	}
	return act(Retire{seat.Name}, ReasonRetiring, "%s is not needed", seat.Name)
}

func recordClusterID(s *situation) *Decision {
	if s.seen.Founding.ClusterID != 0 {
		return nil
	}
	step := RecordClusterID{Token: s.seen.Founding.Token, ClusterID: s.Leader.Report.ClusterID}
	return act(step, ReasonFounding, "the cluster has elected its first leader")
}

// Edit stores the record only once, and only while every founder is kept: one that has been retired since
// this was planned may be discarded.
func (s RecordFounding) Edit(r *Roster) {
	if r.Founding == nil && !slices.ContainsFunc(s.Founding.Founders, func(founder Founder) bool {
		home := r.Home(founder.Name)
		return home == nil || home.Retiring
	}) {
		r.Founding = &s.Founding
	}
}

// Edit implements RosterStep.
func (s RecordClusterID) Edit(r *Roster) {
	r.editRecord(s.Token, func(record *ClusterRecord) { record.ClusterID = cmp.Or(record.ClusterID, s.ClusterID) })
}
