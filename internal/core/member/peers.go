package member

import (
	"slices"
)

// Peer is one entry of etcd's member list.
type Peer struct {
	ID ID `json:"id"`
	// Name is empty until the member has started for the first time.
	Name    Name   `json:"name,omitempty"`
	PeerURL string `json:"peerURL"`
	Learner bool   `json:"learner,omitempty"`
	// Listed is etcd's own list of peer URLs, joined by commas, where that is not just PeerURL: in an
	// adoption, members may have several, or use no TLS.
	Listed string `json:"listed,omitempty"`
}

// Peers is etcd's member list, ordered by ID.
type Peers []Peer

// Find returns the entry with the given ID.
func (p Peers) Find(id ID) (Peer, bool) {
	if i := slices.IndexFunc(p, func(peer Peer) bool { return peer.ID == id }); i >= 0 {
		return p[i], true
	}
	return Peer{}, false
}

// Voters returns the IDs of all but the learners.
func (p Peers) Voters() []ID {
	var voters []ID
	for _, peer := range p {
		if !peer.Learner {
			voters = append(voters, peer.ID)
		}
	}
	return voters
}

// SameRoles reports whether both lists have the same voters and the same learners.
func (p Peers) SameRoles(other Peers) bool {
	return slices.EqualFunc(p, other, func(a, b Peer) bool { return a.ID == b.ID && a.Learner == b.Learner })
}
