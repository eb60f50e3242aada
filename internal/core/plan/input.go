package plan

import (
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Spec is what the planner needs of an EtcdCluster. Hosts store its JSON form.
type Spec struct {
	// Prefix starts the name of every home.
	Prefix   string `json:"prefix"`
	Replicas int    `json:"replicas"`
	Paused   bool   `json:"paused,omitempty"`
	// Zones are where members should be.
	Zones []member.Zone `json:"zones,omitempty"`
	// Pinned is set where the user listed the zones. Members then move to match the list.
	// Otherwise the zones are those that the platform has, and guide only where new members go.
	Pinned       bool        `json:"pinned,omitempty"`
	MajorityZone member.Zone `json:"majorityZone,omitempty"`
	LeaderZone   member.Zone `json:"leaderZone,omitempty"`
	// LeaveFirst lets a healthy voter give its node to its successor. Hosts have no use for it.
	LeaveFirst bool `json:"-"`
	// HealAfter is how long a member may be down before it is replaced. Zero is never.
	HealAfter time.Duration `json:"healAfter,omitempty"`
	Backups   Backups       `json:"backups,omitzero"`

	Sites Sites `json:"sites,omitzero" needs:"Sites"`
	// Version and Quota are those that members should have in the end.
	Version         string          `json:"version,omitempty"`
	Quota           int64           `json:"quota,omitempty"`
	Defragmentation Defragmentation `json:"defragmentation,omitzero"`
	Auth            member.Auth     `json:"auth,omitzero"`
	// AuthOff is set where the spec turns auth off in so many words.
	AuthOff  bool         `json:"authOff,omitempty"`
	Adoption AdoptionMode `json:"adoption,omitempty"`
	// Runs is the template that a member gets when it restarts. Hosts store it beside the spec, so each survey fills it in.
	Runs member.Template `json:"-"`
}

// Observation is what a coordinator saw. Its parts were read at slightly different times.
type Observation struct {
	Founding *ClusterRecord
	// NextOrdinal is above that of every home that the cluster ever had.
	NextOrdinal int
	Homes       []Home
	Rotation    member.Rotation
	Spread

	// Listed is set where a person lists the homes, as with dedicated hosts. The platform can then make
	// none, and the cluster should have as many members as there are homes that stay.
	Listed bool
	// Room has each zone that members could run in, and whether it has a node for one more. It is nil
	// where the platform does not choose zones, or has not looked.
	Room map[member.Zone]bool
	// Queued says why the fleet has no room for a kind of chore.
	Queued map[ChoreKind]string
	// Blockers are in the order in which the platform met them.
	Blockers []Blocker
}

// Home is the place of one member: a StatefulSet and its claim, or a host.
type Home struct {
	Name    member.Name
	Address member.Address
	// Zone is where the home really is or, until it is placed, where it was asked to be.
	Zone member.Zone
	// Node is the machine that it runs on, if known.
	Node string
	// Instance is what a restart ends: the pod's UID, or the agent's run. Empty if there is none.
	Instance member.RunID
	// Drift is how the running member differs from the spec.
	Drift Drift
	// Retiring is the durable mark that the home is to leave the cluster, and Returning that it then joins again.
	Retiring, Returning bool
	// Misfit says why only a new home can meet the spec, such as another storage class.
	Misfit string
	// Damage says why the platform doubts that the disk is the one that the member wrote.
	Damage string
	// Claim is the one that the home has now, on Kubernetes.
	Claim ClaimUID
	// Parked is set while the home is scaled to zero.
	Parked bool
	// Stopping is set while the platform is ending Instance.
	Stopping bool
	// Ready is the platform's own view of readiness, where it has one.
	Ready bool
	// Problem is why the platform cannot run the member.
	Problem Problem

	// Report is nil if the agent did not answer.
	Report *member.Report
	// DownFor is how long the coordinator has seen the member unhealthy while the cluster had a leader.
	DownFor time.Duration
}

// Drift is how a running member differs from the spec.
type Drift int

// The kinds of drift.
const (
	Current      Drift = iota // matches the spec
	NeedsResize               // can be changed in place
	NeedsRestart              // needs a restart, or is unknown
)

// Problem is why a platform cannot run a member. The zero value is "none".
type Problem struct {
	Kind    ProblemKind
	Message string
	// Passing is set while it may still end by itself: a cloud takes minutes to bring a node or a volume.
	Passing bool
}

// certain reports whether the member is known not to run.
func (p Problem) certain() bool { return p.Kind != NoProblem && p.Kind != Stuck }

// ProblemKind classifies a Problem.
type ProblemKind int

// The kinds of problem.
const (
	NoProblem   ProblemKind = iota
	BadTemplate             // a missing image, a crashing agent: a new home would fare no better
	Unplaceable             // no node or volume fits
	Crowded                 // unplaceable, and a node would fit if another member left it
	Stuck                   // it has a node that answers, and does not start there: the fault may be in every such volume
)

// Reports returns one entry for each home, nil where the agent did not answer.
func (o Observation) Reports() []*member.Report {
	reports := make([]*member.Report, len(o.Homes))
	for i, home := range o.Homes {
		reports[i] = home.Report
	}
	return reports
}

// Home returns the home with the given name.
func (o Observation) Home(name member.Name) (Home, bool) {
	for _, home := range o.Homes {
		if home.Name == name {
			return home, true
		}
	}
	return Home{}, false
}

// State is the member's state as far as anyone can tell.
func (h Home) State() member.State {
	switch {
	case h.Report != nil:
		return h.Report.State
	case h.Parked:
		return member.Stopped
	}
	return member.Unreachable
}

// stranded reports whether the home has had its time to start, and has not.
func (h Home) stranded() bool { return h.Problem.Kind == Stuck && !h.Problem.Passing }

// Detail says what is the matter with the member, if anything is known.
func (h Home) Detail() string {
	switch {
	case h.Report != nil && h.Report.Detail != "":
		return h.Report.Detail
	case h.Problem.Message != "":
		return h.Problem.Message
	}
	return h.Damage
}
