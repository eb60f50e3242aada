package plan

import (
	"quorate.dev/quorate/internal/core/member"
)

// Progress is the durable progress of the changes that cannot be read off the members.
type Progress struct {
	// Version is the release that members run now: the spec's, or a stop on the way to it.
	Version string `json:"version,omitempty"`
	// From is the release of another minor that members may still run, and may go back to.
	From string `json:"from,omitempty"`
	// Users is the revision of the users that etcd has been given.
	Users member.Digest `json:"users,omitempty"`
	// AuthOn is set while Quorate may have turned auth on.
	AuthOn bool `json:"authOn,omitempty"`
	// Adopting is set until the last old member has gone, and PlainPeers if those use no TLS among them.
	Adopting   bool `json:"adopting,omitempty"`
	PlainPeers bool `json:"plainPeers,omitempty"`
}

// SetProgress changes the progress in the record that has Token, if it still is From.
type SetProgress struct {
	Token    member.Token
	From, To Progress
	// What names the step.
	What string
}

// Edit implements RosterStep.
func (s SetProgress) Edit(r *Roster) {
	r.editRecord(s.Token, func(record *ClusterRecord) {
		if record.Progress == s.From {
			record.Progress = s.To
		}
	})
}

func (s SetProgress) String() string { return s.What }
func (SetProgress) step()            {}

func (s *situation) progress() Progress {
	if s.seen.Founding == nil {
		return Progress{}
	}
	return s.seen.Founding.Progress
}

func (s *situation) setProgress(what string, change func(*Progress)) SetProgress {
	step := SetProgress{Token: s.seen.Founding.Token, From: s.progress(), To: s.progress(), What: what}
	change(&step.To)
	return step
}

// Template is what members should run now, given what the spec asks for in the end. The record may be nil.
func (f *ClusterRecord) Template(wanted member.Template) member.Template {
	if f == nil {
		return wanted
	}
	if f.Progress.Version != "" {
		wanted.Version = f.Progress.Version
	}
	if !f.Progress.Adopting {
		wanted.Adoption = nil
	}
	return wanted
}
