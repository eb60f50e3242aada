package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// founderStagger is the longest that a founder waits for each one before it.
const founderStagger = 300 * time.Millisecond

// currentGrant gives a learner the member list as it is now, since etcd refuses a stale one.
func (a *Agent) currentGrant(ctx context.Context, grant member.Grant) (*member.Grant, error) {
	if grant.Learner == 0 {
		a.awaitEarlierFounder(ctx, grant.Members)
		return &grant, nil
	}
	healthy := slices.DeleteFunc(a.readPeers(ctx, grant.Members, observe.Fresh), func(r *member.Report) bool {
		return !r.Healthy() || r.Token != grant.Token
	})
	if len(healthy) == 0 {
		return nil, errors.New("no healthy member can be reached to join")
	}
	grant.Members = quorum.Membership(healthy)
	switch self, listed := grant.Members.Find(grant.Learner); {
	case !listed:
		return nil, &refusedStart{etcdproc.Exit{Removed: true}}
	case self.Name != "" || !self.Learner:
		return nil, refuseStart(member.RolledBack, "this member has started before, and the disk has none of its data")
	}
	return &grant, nil
}

// awaitEarlierFounder staggers the founders. Each asks the others whether the cluster exists, and waits
// a second for every one that is busy asking the same.
func (a *Agent) awaitEarlierFounder(ctx context.Context, founders member.Peers) {
	place := slices.IndexFunc(founders, func(peer member.Peer) bool { return peer.PeerURL == a.config.Address.PeerURL() })
	if place < 1 {
		return
	}
	earlier, err := member.AddressOfPeer(founders[place-1].PeerURL)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(time.Duration(place)*founderStagger, cancel).Stop()
	for report := (member.Report{State: member.Waiting}); err == nil && (report.State == member.Waiting || report.State == member.Starting); {
		report, err = agentapi.NextReport.Call(ctx, a.peers.At(earlier.Agent()), agentapi.ReportQuery{After: report.Sequence})
	}
}
