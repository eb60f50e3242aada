package plan

import (
	"cmp"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// View joins an observation's homes with etcd's member list.
type View struct {
	// Seats has one entry for each home, ordered by name.
	Seats []Seat
	// Members is the most current member list that any agent has.
	Members member.Peers
	// Tally counts the voters of Members.
	Tally quorum.Tally
	// Leader is nil unless a healthy member leads. Only then is Members known to be current.
	Leader *Seat
	// Strangers are members that have no home.
	Strangers member.Peers
	// Old are the members of a cluster that is being adopted.
	Old []Seat
}

// Seat is a home and its entry in the member list.
type Seat struct {
	Home
	// Peer has a zero ID if the home is no member.
	Peer member.Peer
	// Foreign is set if the disk holds another cluster's data.
	Foreign bool
	// onlyPlain is set if it is outdated in nothing but that it takes raft traffic with no TLS.
	onlyPlain bool
	// remade is set if it has a new claim, as so many have that the cluster cannot do without them.
	remade bool
	// Outlived is set if it belongs to an earlier epoch of this cluster.
	Outlived bool
}

// NewView relates the parts of an observation.
func NewView(seen Observation) View {
	var view View
	var reports []*member.Report
	for _, home := range seen.Homes {
		seat := Seat{Home: home}
		if r := home.Report; r != nil && seen.Founding != nil && seen.Founding.Epoch.Ends(r.Token, r.Epoch) {
			seat.Outlived = true
		} else if r != nil && r.HasData && seen.Founding != nil && r.Token != seen.Founding.Token {
			seat.Foreign = true
		} else if !seen.Founding.IsStandby() { // What its members last knew of each other is of no more use.
			reports = append(reports, r)
		}
		if startedUnderOldTrust(home.Report, seen.Founding) {
			seat.Drift, seat.onlyPlain = NeedsRestart, home.Drift == Current && !home.Report.Certificates.Unloaded
		}
		view.Seats = append(view.Seats, seat)
	}
	old := oldReports(seen)
	reports = append(reports, old...)
	slices.SortFunc(view.Seats, func(a, b Seat) int { return a.Name.Compare(b.Name) })
	view.Members = quorum.Membership(reports)
	view.Tally = quorum.Count(view.Members, reports)
	for _, peer := range view.Members {
		if i := slices.IndexFunc(view.Seats, func(s Seat) bool { return s.Address.PeerURL() == peer.PeerURL }); i >= 0 {
			view.Seats[i].Peer = peer
		} else if seen.Founding == nil && len(old) > 0 || seen.Founding.adopts(peer.ID) {
			view.Old = append(view.Old, oldSeat(peer, old))
		} else if i := slices.IndexFunc(view.Seats, func(s Seat) bool { return s.runsAs(peer, view.Members) }); i >= 0 {
			view.Seats[i].Peer = peer
		} else {
			view.Strangers = append(view.Strangers, peer)
		}
	}
	view.Leader = latestLeader(view.Seats)
	view.spareRemadeDisks()
	return view
}

// runsAs reports whether the home runs a member that is listed under another address. As no member, it would
// have its data set aside.
func (s Seat) runsAs(peer member.Peer, members member.Peers) bool {
	return s.Report != nil && s.Report.Running && s.Report.ID == peer.ID && !s.Foreign && !s.Outlived &&
		!slices.ContainsFunc(members, func(other member.Peer) bool { return other.PeerURL == s.Address.PeerURL() })
}

func (s Seat) misaddressed() bool { return s.Member() && s.Peer.PeerURL != s.Address.PeerURL() }

// startedUnderOldTrust reports whether etcd must restart to load other CAs, or to listen with TLS.
func startedUnderOldTrust(r *member.Report, founding *ClusterRecord) bool {
	return r != nil && (r.Certificates.Unloaded || r.PlainPeer && founding != nil && !founding.Progress.Adopting)
}

func latestLeader(seats []Seat) *Seat {
	var leader *Seat
	for i, seat := range seats {
		if seat.Healthy() && seat.Report.Leads() && (leader == nil || seat.Report.Term > leader.Report.Term) {
			leader = &seats[i]
		}
	}
	return leader
}

// Quorate reports whether etcd is seen to have a leader with a quorum behind it.
func (v View) Quorate() bool {
	// A healthy member has just passed a linearizable read, which takes a quorum. A leader that is
	// handing off, or whose agent does not answer, therefore does not hide one.
	return slices.ContainsFunc(v.Seats, Seat.Healthy) || slices.ContainsFunc(v.Old, Seat.Healthy)
}

// Shed counts the healthy voters that take no clients because they are slow.
func (v View) Shed() int {
	return len(filter(v.Seats, func(seat Seat) bool { return seat.Healthy() && seat.Report.Shed }))
}

// Member reports whether the home is in the member list.
func (s Seat) Member() bool { return s.Peer.ID != 0 }

// Voter reports whether the home is a voting member.
func (s Seat) Voter() bool { return s.Member() && !s.Peer.Learner }

// Healthy reports whether the home is a healthy voter.
func (s Seat) Healthy() bool {
	return s.Voter() && !s.Foreign && !s.Outlived && s.Report.Healthy() && s.Report.ID == s.Peer.ID
}

func (s Seat) empty() bool { return s.State() == member.Waiting }

// down reports whether etcd is known not to be running, so that a restart costs nothing.
func (s Seat) down() bool {
	if s.Report != nil {
		return !s.Report.Running && s.Report.State != member.Draining || s.Report.State == member.Failed
	}
	return s.Problem.certain()
}

func (s Seat) leaving() bool {
	return s.Stopping || s.Report != nil && (s.Report.Turn != "" || s.Report.State == member.Draining || s.Report.Defragmenting)
}

// failing reports whether the member cannot run, for a cause that may lie in its template.
func (s Seat) failing() bool {
	if s.Report == nil {
		return s.Problem.certain()
	}
	return s.Report.State == member.Failed && !s.Report.Fault.Damages() && s.Report.Fault != member.Wedged
}

// podStarting reports whether the member is down for no more than the time that any new pod takes.
func (s Seat) podStarting() bool {
	return s.Report == nil && s.Problem.Kind == NoProblem && s.Problem.Passing
}

// badTemplate reports whether a new home would fail in the same way.
func (s Seat) badTemplate() bool {
	return s.Problem.Kind == BadTemplate || s.Report != nil && s.Report.Fault == member.Rejected
}

// damage says why the member's data is of no more use.
func (s Seat) damage() string {
	r := s.Report
	switch {
	case s.Damage != "" && !s.empty():
		return s.Damage
	case s.Outlived && s.Voter() && r.Following == "" && (r.Staging == nil || r.Staging.Token == ""):
		return "it was to start on a standby's copy, and has none"
	case r == nil || s.Foreign || s.Outlived:
		return ""
	case r.Fault.Damages():
		return cmp.Or(r.Detail, "its data is "+string(r.Fault))
	case s.empty() && (s.Voter() || s.Peer.Name != ""):
		return "its disk is empty"
	case r.ID != 0 && s.Member() && r.ID != s.Peer.ID:
		return fmt.Sprintf("its disk holds the data of the former member %s", r.ID)
	}
	return ""
}

// condition is a phrase such as "main-1 is Failed (flag provided but not defined: -x)".
func (s Seat) condition() string {
	if detail := s.Detail(); detail != "" {
		return fmt.Sprintf("%s is %s (%s)", s.Name, s.State(), detail)
	}
	return fmt.Sprintf("%s is %s", s.Name, s.State())
}

func seatName(s Seat) member.Name { return s.Name }

func reportsOf(seats []Seat) (reports []*member.Report) {
	for _, seat := range seats {
		reports = append(reports, seat.Report)
	}
	return reports
}

func filter(seats []Seat, keep func(Seat) bool) []Seat {
	return slices.DeleteFunc(slices.Clone(seats), func(s Seat) bool { return !keep(s) })
}

func first(seats []Seat, match func(Seat) bool) (Seat, bool) {
	if i := slices.IndexFunc(seats, match); i >= 0 {
		return seats[i], true
	}
	return Seat{}, false
}

// preferring orders whichever has the property first.
func preferring(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
