package member

import (
	"fmt"
	"time"
)

// Speed is how well a member keeps up with the others, and whom it reaches.
type Speed struct {
	Pace Pace `json:"pace,omitzero"`
	// Slow is set while the member stands out from its peers, and SlowFor is how long it has.
	Slow    Slowness      `json:"slow,omitzero"`
	SlowFor time.Duration `json:"slowFor,omitempty"`
	// These qualify Slow. Shed: its gate is closed for that. Tolerated: its template says to do nothing about it.
	// Mending: it keeps pace again, and has yet to for long enough. NeverFast: this disk has never kept pace.
	Shed      bool `json:"shed,omitempty"`
	Tolerated bool `json:"tolerated,omitempty"`
	Mending   bool `json:"mending,omitempty"`
	NeverFast bool `json:"neverFast,omitempty"`
	// Strained is a sync that is slow by any measure, whatever the peers' are. It is set while they stay so.
	Strained time.Duration `json:"strained,omitempty"`
	// Late is set while the member is healthy by reads that return after its check has given up on them.
	// What it says of the leader and the member list may then be some seconds old.
	Late bool `json:"late,omitempty"`
	// Unreached are the members whose raft port has not answered this one's agent, twice in a row.
	Unreached []ID `json:"unreached,omitempty"`
	// GetsNoSnapshot is set while etcd is not current, and is seen to be receiving no snapshot.
	GetsNoSnapshot bool `json:"getsNoSnapshot,omitempty"`
	// RefusesAt is the gate's limit on connections, if it has refused one in the last minute.
	RefusesAt int64 `json:"refusesAt,omitempty"`
}

// Pace is what a member has taken over its work in the last second. A zero figure is unknown.
type Pace struct {
	// Sync is the time to make a write durable.
	Sync time.Duration `json:"sync,omitempty"`
	// RoundTrip is the time to the nearest peers that make a quorum with it.
	RoundTrip time.Duration `json:"roundTrip,omitempty"`
	// Read is the time of a linearizable read, which waits for the member to apply all that is committed.
	Read time.Duration `json:"read,omitempty"`
}

// SlowCause names one figure of a Pace.
type SlowCause string

// The causes.
const (
	SlowSyncs      SlowCause = "Syncs"
	SlowRoundTrips SlowCause = "RoundTrips"
	SlowApplies    SlowCause = "Applies"
)

// SlowCauses are in the order of blame: each of the first two makes reads slow as well.
var SlowCauses = [...]SlowCause{SlowSyncs, SlowRoundTrips, SlowApplies}

// Of returns one figure.
func (p Pace) Of(cause SlowCause) time.Duration {
	switch cause {
	case SlowSyncs:
		return p.Sync
	case SlowRoundTrips:
		return p.RoundTrip
	case SlowApplies:
	}
	return p.Read
}

// Slowness is a verdict, with the figures that it was reached on. The zero value is "not slow".
type Slowness struct {
	Cause  SlowCause     `json:"cause"`
	Own    time.Duration `json:"own"`
	Others time.Duration `json:"others"`
	Since  time.Time     `json:"since"`
}

func (s Slowness) String() string {
	subject := map[SlowCause]string{SlowSyncs: "its disk's syncs", SlowRoundTrips: "its round trips", SlowApplies: "its reads wait for it to apply, and"}[s.Cause]
	return fmt.Sprintf("%s take %s, and the others' %s", subject, Rounded(s.Own), Rounded(s.Others))
}

// Rounded keeps two digits of a time.
func Rounded(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d >= 100*unit {
		unit *= 10
	}
	return d.Round(unit)
}

// IsSlow reports whether there is a verdict against the member.
func (r *Report) IsSlow() bool { return r != nil && r.Slow.Cause != "" }

// Shunned reports whether the member is slow, and leadership is to be kept from it.
func (r *Report) Shunned() bool { return r.IsSlow() && !r.Tolerated }

// Prompt reports whether the member is healthy, and has just shown that.
func (r *Report) Prompt() bool { return r.Healthy() && !r.Late }
