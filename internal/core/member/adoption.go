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

// OldSettings is how a member that is being adopted was started. It is never changed in place.
type OldSettings struct {
	// Pending is set until it has been asked.
	Pending bool `json:"pending,omitempty"`
	// Flags are those that a spec could set too, and QuotaBytes is zero if it is not known.
	Flags      map[string]string `json:"flags,omitempty"`
	QuotaBytes int64             `json:"quotaBytes,omitempty"`
	// Partial is set if its command line does not tell, so that Flags has only the limits that could be measured.
	Partial bool `json:"partial,omitempty"`
	// Plaintext is set if its endpoint has no TLS.
	Plaintext bool `json:"plaintext,omitempty"`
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
