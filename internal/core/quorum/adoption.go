package quorum

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// LeaderAmong returns the member whose agent has an order or, for an order on behalf of an old member, the
// old member that leads. The rest are its peers.
func LeaderAmong(forOld bool, self *member.Report, peers []*member.Report) (*member.Report, []*member.Report) {
	i := slices.IndexFunc(peers, func(r *member.Report) bool { return r.Leads() && r.Agentless })
	if !forOld || i < 0 {
		return self, peers
	}
	envoy := *self
	envoy.Turn = "" // It has the turn on the leader's behalf.
	return peers[i], slices.Concat(peers[:i], peers[i+1:], []*member.Report{&envoy})
}

// maySecure says why a member must not be listed under TLS now. Until it restarts nobody can dial it,
// and it gets by on the connections that it dials. Two such members would have none between them.
func maySecure(id member.ID, members member.Peers, reports []*member.Report) error {
	for _, peer := range members {
		if peer.ID != id && !peer.Learner && !slices.ContainsFunc(reports, func(r *member.Report) bool {
			return r.Healthy() && r.ID == peer.ID && r.PlainPeer == peer.Plain()
		}) {
			return fmt.Errorf("%s cannot be dialled by its peers", peer.Name)
		}
	}
	return nil
}
