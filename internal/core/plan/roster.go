package plan

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Roster is what a platform must never forget of a cluster. The ledger on Kubernetes and the hosts'
// record each hold one, and change it only by compare-and-swap.
type Roster struct {
	// Founding is nil until the cluster has been founded or adopted.
	Founding *ClusterRecord `json:"founding,omitempty"`
	// NextOrdinal is above that of every home that the cluster ever had.
	NextOrdinal int     `json:"nextOrdinal"`
	Homes       []Entry `json:"homes,omitempty"`
	Spread
}

// Entry is a home's line in the roster.
type Entry struct {
	Name member.Name `json:"name"`
	// Address is stored on hosts. On Kubernetes it follows from the name.
	Address member.Address `json:"address,omitzero"`
	// Zone is where the home was last seen or, until then, where it was asked to be.
	Zone member.Zone `json:"zone,omitempty"`
	// Claim is the claim that holds the member's data, on Kubernetes.
	Claim ClaimUID `json:"claim,omitempty"`
	// Retiring marks a home that is to leave the cluster. With Returning it then joins again, as a new member.
	Retiring  bool `json:"retiring,omitempty"`
	Returning bool `json:"returning,omitempty"`
	// Parked is set while the home is scaled to zero, on Kubernetes. A host's own disk remembers that.
	Parked bool `json:"parked,omitempty"`
}

// ClaimUID tells a claim from a later one of the same name.
type ClaimUID string

// Home returns the entry with the given name, for changing in place, or nil.
func (r *Roster) Home(name member.Name) *Entry {
	if i := slices.IndexFunc(r.Homes, func(home Entry) bool { return home.Name == name }); i >= 0 {
		return &r.Homes[i]
	}
	return nil
}

// Observed is the part of an observation that the roster gives. The platform completes each home.
func (r *Roster) Observed() Observation {
	seen := Observation{Founding: r.Founding, NextOrdinal: r.NextOrdinal, Spread: r.Spread}
	for _, home := range r.Homes {
		seen.Homes = append(seen.Homes, Home{Name: home.Name, Address: home.Address, Zone: home.Zone, Retiring: home.Retiring, Returning: home.Returning})
	}
	return seen
}

// RosterStep is a step that is one change of the roster. It may be applied to a roster that is newer than
// the one that it was planned on, and so checks for itself that it still makes sense.
type RosterStep interface {
	Step
	// Edit never changes what the roster points to, which other copies share.
	Edit(*Roster)
}

// Edit adds the homes, unless a step with the same ordinals has come first.
func (s CreateHomes) Edit(r *Roster) {
	if r.NextOrdinal != s.First {
		return
	}
	for _, home := range s.Homes {
		r.Homes = append(r.Homes, Entry{Name: home.Name, Zone: home.Zone})
	}
	r.NextOrdinal += len(s.Homes)
}

// Edit marks the home.
func (s Retire) Edit(r *Roster) {
	if home := r.Home(s.Name); home != nil {
		home.Retiring = true
	}
}

// Edit takes the marks off the home, unless a person has struck it off the list since.
func (s Readmit) Edit(r *Roster) {
	if home := r.Home(s.Name); home != nil && home.Returning {
		home.Retiring, home.Returning = false, false
	}
}

// editRecord changes a copy of the cluster's record, unless a later epoch has taken the place of the token's.
func (r *Roster) editRecord(token member.Token, change func(*ClusterRecord)) {
	if r.Founding != nil && r.Founding.Token == token {
		r.Founding = new(*r.Founding)
		change(r.Founding)
	}
}
