package plan

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// SetUsers brings etcd's users in line with the spec. The order is sent between Begun and Ended.
type SetUsers struct {
	Token  member.Token
	Leader member.Name
	Auth   member.Auth
}

func (SetUsers) String() string { return "update the users" }
func (SetUsers) step()          {}

// unknownUsers matches no spec, as users that are half changed do not.
const unknownUsers member.Digest = "unknown"

func (s SetUsers) mark() member.Digest { return "changing to " + s.Auth.Digest() }

// Begun applies the start of the step to the roster.
func (s SetUsers) Begun(r *Roster) {
	s.edit(r, func(c *Progress) { c.Users, c.AuthOn = s.mark(), c.AuthOn || s.Auth.Enabled })
}

// Ended applies the end of the step. If another coordinator has set other users meanwhile, nobody knows
// whose order came last, so they are set again.
func (s SetUsers) Ended(r *Roster, done bool) {
	s.edit(r, func(c *Progress) {
		switch wanted := s.Auth.Digest(); {
		case c.Users == s.mark() && done:
			c.Users, c.AuthOn = wanted, s.Auth.Enabled
		case c.Users != s.mark() && c.Users != wanted:
			c.Users, c.AuthOn = unknownUsers, c.AuthOn || s.Auth.Enabled
		}
	})
}

func (s SetUsers) edit(r *Roster, change func(*Progress)) {
	r.editRecord(s.Token, func(record *ClusterRecord) { change(&record.Progress) })
}

// auth is what should hold. Taking the last user off the list must not give everyone, that user included, every key.
func (s *situation) auth() member.Auth {
	auth := s.want.Auth
	auth.Enabled = auth.Enabled || s.progress().AuthOn && !s.want.AuthOff
	return auth
}

func admitClients(s *situation) *Decision {
	if !s.Leader.Report.AwaitsUsers {
		return nil
	}
	return act(SetUsers{s.seen.Founding.Token, s.Leader.Name, s.auth()}, ReasonRestoring, "setting the users before the new epoch takes clients")
}

func setUsers(s *situation) *Decision {
	step := SetUsers{Token: s.seen.Founding.Token, Leader: s.Leader.Name, Auth: s.auth()}
	keptOn := step.Auth.Enabled && !s.want.Auth.Enabled
	switch done := step.Auth.Digest() == s.progress().Users; {
	case done && keptOn:
		return stall(ReasonAuthStillOn, "the last user is deleted, and auth stays on. Set spec.auth.enabled to true to keep it so, or to false to give every client every key")
	case done || slices.ContainsFunc(s.Seats, Seat.leaving): // A member that is leaving may need the gates for its hand-off.
		return nil
	case step.Auth.Enabled:
		return act(step, ReasonUpdatingUsers, "updating etcd's users, with auth on")
	}
	return act(step, ReasonUpdatingUsers, "updating etcd's users, with auth off")
}
