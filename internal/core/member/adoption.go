package member

import (
	"slices"
	"strings"
)

// Adoption is how agents reach the members of a cluster that is being adopted, which have no agents.
type Adoption struct {
	// Endpoints are client URLs, one for each old member.
	Endpoints []string `json:"endpoints"`
}

// URLs are the peer URLs as etcd lists them.
func (p Peer) URLs() []string {
	if p.Listed == "" {
		return []string{p.PeerURL}
	}
	return strings.Split(p.Listed, ",")
}

// Plain reports whether the member is listed as taking raft traffic with no TLS.
func (p Peer) Plain() bool { return strings.HasPrefix(p.Listed, "http://") }

// PlainURL is a peer URL without TLS.
func PlainURL(peerURL string) string { return strings.Replace(peerURL, "https://", "http://", 1) }

// SecureURL is a peer URL with TLS.
func SecureURL(peerURL string) string { return strings.Replace(peerURL, "http://", "https://", 1) }

// FollowsOld reports whether the member's leader is one of the old members.
func (r *Report) FollowsOld() bool {
	return r.Leader != 0 && slices.ContainsFunc(r.Old, func(old Report) bool { return old.ID == r.Leader })
}
