package plan

import (
	"quorate.dev/quorate/internal/core/member"
)

// Course is the durable progress of the changes that cannot be read off the members.
type Course struct {
	// Version is the release that members run now: the spec's, or a stop on the way to it.
	Version string `json:"version,omitempty"`
	// From is the release of another minor that members may still run, and may go back to.
	From string `json:"from,omitempty"`
	// Users is the revision of the users that etcd has been given.
	Users member.Revision `json:"users,omitempty"`
	// AuthOn is set while Quorate may have turned auth on.
	AuthOn bool `json:"authOn,omitempty"`
	// Adopting is set until the last old member has gone, and PlainPeers if those use no TLS among them.
	Adopting   bool `json:"adopting,omitempty"`
	PlainPeers bool `json:"plainPeers,omitempty"`
}

// SetCourse changes the course of the founding record that has Token, if it still is From.
type SetCourse struct {
	Token    member.Token
	From, To Course
	// What names the step.
	What string
}

// RecordIn applies the step to a stored record.
func (s SetCourse) RecordIn(stored *Founding) *Founding {
	if stored == nil || stored.Token != s.Token || stored.Course != s.From {
		return stored
	}
	founding := *stored
	founding.Course = s.To
	return &founding
}

func (s SetCourse) String() string { return s.What }
func (SetCourse) step()            {}

func (s *situation) course() Course {
	if s.seen.Founding == nil {
		return Course{}
	}
	return s.seen.Founding.Course
}

func (s *situation) setCourse(what string, change func(*Course)) SetCourse {
	step := SetCourse{Token: s.seen.Founding.Token, From: s.course(), To: s.course(), What: what}
	change(&step.To)
	return step
}

// Template is what members should run now, given what the spec asks for in the end. The record may be nil.
func (f *Founding) Template(wanted member.Template) member.Template {
	if f == nil {
		return wanted
	}
	if f.Course.Version != "" {
		wanted.Version = f.Course.Version
	}
	if !f.Course.Adopting {
		wanted.Adoption = nil
	}
	return wanted
}
