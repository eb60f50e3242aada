package plan

import (
	"fmt"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Step is one thing for a coordinator to do. Every step is safe to repeat, and safe to take late.
//
//sumtype:decl
type Step interface {
	fmt.Stringer
	step()
}

// CreateHomes makes empty homes, whose ordinals count up from First.
type CreateHomes struct {
	First int
	Homes []NewHome
}

// NewHome is a home to be made.
type NewHome struct {
	Name member.Name
	// Zone is required where the spec is pinned, and preferred otherwise.
	Zone member.Zone
}

// RecordFounding stores Founding, unless there is a record. The coordinator draws the token, if it is empty.
type RecordFounding struct{ Founding ClusterRecord }

// RecordClusterID completes the founding record that has Token.
type RecordClusterID struct {
	Token     member.Token
	ClusterID member.ID
}

// DeliverGrants lets empty disks start.
type DeliverGrants struct{ Grants []Delivery }

// Delivery is a grant and whom it is for.
type Delivery struct {
	To    member.Name
	Grant member.Grant
}

// Restart ends one instance of a member, and starts the next on the current spec.
type Restart struct {
	Name member.Name
	// Instance is empty if the home's template yields none. Only the template is then replaced.
	Instance member.RunID
	// Healthy members are evicted, so that a disruption budget has its say. Others are deleted.
	Healthy bool
}

// Resize changes a member's resources with no restart.
type Resize struct {
	Name     member.Name
	Instance member.RunID
}

// HandOff moves leadership.
type HandOff struct {
	From, To member.Name
	ToID     member.ID
	// Envoy is the agent that acts for From, where that is an old member.
	Envoy member.Name
}

// ChangeMembership has the leader's agent add, promote or remove the member at Name.
type ChangeMembership struct {
	Leader, Name member.Name
	Order        member.MembershipOrder
}

// SetAside moves a removed member's data out of the way, so that its home can join again.
type SetAside struct {
	Name member.Name
	Disk member.DiskID
}

// Retire marks a home as leaving the cluster.
type Retire struct{ Name member.Name }

// Readmit lets a returning home, whose member has left, join again.
type Readmit struct{ Name member.Name }

// Drain moves a member's clients away while it goes on voting.
type Drain struct {
	Name member.Name
	ID   member.ID
	// Final is set where the others can remove the member while it stops, so that it need not start again.
	Final bool
	// For is how long the member stays drained. Zero is for good.
	For time.Duration
}

// Discard ends a retired home that is no member. Its data is kept.
type Discard struct{ Name member.Name }

// Park stops members without turns, and keeps their data.
type Park struct{ Names []member.Name }

// Wake undoes Park.
type Wake struct{ Names []member.Name }

func (s CreateHomes) String() string {
	return "create " + joinNames(s.Homes, func(h NewHome) member.Name {
		if h.Zone == "" {
			return h.Name
		}
		return h.Name + " in " + member.Name(h.Zone)
	})
}

func (s DeliverGrants) String() string {
	return "start " + joinNames(s.Grants, func(d Delivery) member.Name { return d.To })
}

func (s ChangeMembership) String() string {
	switch s.Order.Change {
	case member.AddLearner:
		return fmt.Sprintf("add %s as a learner", s.Name)
	case member.Promote:
		return fmt.Sprintf("promote %s", s.Name)
	case member.Secure:
		return fmt.Sprintf("list %s under TLS", s.Name)
	case member.Remove:
	}
	return fmt.Sprintf("remove %s", s.Name)
}

func (RecordFounding) String() string  { return "record the founding" }
func (RecordClusterID) String() string { return "record the cluster ID" }
func (s Restart) String() string       { return "restart " + string(s.Name) }
func (s Resize) String() string        { return "resize " + string(s.Name) }
func (s HandOff) String() string       { return fmt.Sprintf("move the leader from %s to %s", s.From, s.To) }
func (s SetAside) String() string      { return "set aside the data of " + string(s.Name) }
func (s Retire) String() string        { return "retire " + string(s.Name) }
func (s Readmit) String() string       { return "readmit " + string(s.Name) }
func (s Drain) String() string         { return "drain " + string(s.Name) }
func (s Discard) String() string       { return "discard " + string(s.Name) }
func (s Park) String() string          { return "stop " + joinNames(s.Names, itself) }
func (s Wake) String() string          { return "wake " + joinNames(s.Names, itself) }

func itself(name member.Name) member.Name { return name }

func (CreateHomes) step()      {}
func (RecordFounding) step()   {}
func (RecordClusterID) step()  {}
func (DeliverGrants) step()    {}
func (Restart) step()          {}
func (Resize) step()           {}
func (HandOff) step()          {}
func (ChangeMembership) step() {}
func (SetAside) step()         {}
func (Retire) step()           {}
func (Readmit) step()          {}
func (Drain) step()            {}
func (Discard) step()          {}
func (Park) step()             {}
func (Wake) step()             {}
