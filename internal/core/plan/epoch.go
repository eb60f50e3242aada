package plan

import (
	"cmp"

	"quorate.dev/quorate/internal/core/member"
)

// Supersede tells members of a later epoch than their data's. They stop serving, and keep the data.
type Supersede struct {
	Names []member.Name
	Epoch member.Epoch
}

// StartEpoch has a member set its data aside, and start on what it has staged.
type StartEpoch struct {
	Name  member.Name
	Token member.Token
	// Closed keeps clients away until the users have been set.
	Closed bool
}

func (s Supersede) String() string  { return "end the old epoch on " + joinNames(s.Names, itself) }
func (s StartEpoch) String() string { return "start the new epoch on " + string(s.Name) }
func (Supersede) step()             {}
func (StartEpoch) step()            {}

// supersede comes before even a pause: old data must never be served beside the new.
func supersede(s *situation) *Decision {
	var names []member.Name
	for _, seat := range filter(s.Seats, func(seat Seat) bool { return seat.Outlived && !seat.Report.Superseded }) {
		names = append(names, seat.Name)
	}
	if len(names) == 0 {
		return nil
	}
	return act(Supersede{names, s.seen.Founding.Epoch}, ReasonRestoring, "stopping %s, whose data is of an earlier epoch; it is kept", joinNames(names, itself))
}

// startEpoch brings up the first member. The others then join it as any empty or removed member would, so their
// old data is set aside only once the new cluster is healthy.
func startEpoch(s *situation) *Decision {
	founding := s.seen.Founding
	if founding == nil || founding.Restores.FirstMember == "" || founding.ClusterID != 0 || s.Leader != nil {
		return nil
	}
	const remedy = "the old data is kept. Run `quorate recover` or `quorate restore` again"
	seat, found := first(s.Seats, func(seat Seat) bool { return seat.Name == founding.Restores.FirstMember })
	switch r := seat.Report; {
	case found && seat.failing():
		return nil // A corrected spec may be what it needs.
	case found && r == nil:
		return wait(ReasonRestoring, "waiting for %s, which has the new epoch's data; if it is lost, %s", seat.Name, remedy)
	case found && r.Token == founding.Token && !r.Fault.Damages():
		// It may hang on a template that has been corrected since.
		return cmp.Or(updateSickMembers(s), wait(ReasonRestoring, "waiting for the new epoch's first member: %s", seat.condition()))
	case found && r.Staging != nil && r.Staging.Token == founding.Token:
		if s.awaitsInheritance(seat) {
			return wait(ReasonRestoring, "waiting for %s to take up certificates from the clients' CA in the backups", seat.Name)
		}
		return act(StartEpoch{seat.Name, founding.Token, s.auth().Enabled && seat.has(member.Ancestry)}, ReasonRestoring, "starting %s on the new epoch's data", seat.Name)
	}
	return stall(ReasonDataLost, "%s has lost the new epoch's data; %s", founding.Restores.FirstMember, remedy)
}

func (s Seat) has(capability member.Capability) bool {
	return len(s.Report.Lacks([]member.Capability{capability})) == 0
}

// Fenced names the members that a successor has ended, and one that this cluster's record has never heard of.
func (v View) Fenced() (names []member.Name) {
	for _, seat := range v.Seats {
		if seat.Report != nil && seat.Report.Superseded && !seat.Outlived && !seat.Foreign {
			names = append(names, seat.Name)
		}
	}
	return names
}

func stallOnFence(s *situation) *Decision {
	if s.Quorate() {
		return nil
	}
	return reportFenced(s)
}

// reportFenced also speaks of one member, that was down while the fence was lifted.
func reportFenced(s *situation) *Decision {
	fenced := s.Fenced()
	if len(fenced) == 0 {
		return nil
	}
	return stall(ReasonFenced, "a successor has taken this cluster's place, so %s serve no client; the data is kept. Use the successor, and make this its standby with `quorate demote`. "+
		"If it is gone and this data is the one to keep, run `quorate backup unfence`", joinNames(fenced, itself))
}
