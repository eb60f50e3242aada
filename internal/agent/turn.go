package agent

import (
	"context"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// A verdict says why a turn must not go on, given the member and the peers that answered.
type verdict func(self *member.Report, peers []*member.Report) error

// takeTurn announces a turn and keeps it if the verdict allows. The caller holds busy, and calls done.
func (a *Agent) takeTurn(ctx context.Context, may verdict) error {
	// Announcing makes others withdraw, so it is not done while the answer is plainly no.
	if err := a.judge(ctx, may, observe.Cached); err != nil {
		return err
	}
	var before member.Turn
	a.update(func(f *facts) { before, f.turn = f.turn, member.TurnAnnounced })
	err := a.judge(ctx, may, observe.Fresh)
	a.update(func(f *facts) {
		if err != nil {
			f.turn = before
		} else {
			f.turnDetail = ""
		}
	})
	return err
}

// done ends what the holder of busy was doing.
func (a *Agent) done() {
	a.update(func(f *facts) {
		if f.leaving, f.turn = false, ""; f.terminating && !f.halted {
			f.turn = member.TurnWanted
		}
	})
	a.busy.release()
	a.superviseNow.send()
	a.checkNow.send()
}

func (a *Agent) judge(ctx context.Context, may verdict, freshness observe.Freshness) error {
	self, peers := a.survey(ctx, freshness)
	if ctx.Err() != nil { // Peers that were not heard out may have had the turn.
		return ctx.Err()
	}
	if err := may(self, peers); err != nil {
		return agentapi.Refuse("%v", err)
	}
	return nil
}

func (a *Agent) survey(ctx context.Context, freshness observe.Freshness) (*member.Report, []*member.Report) {
	checked := make(chan struct{})
	go func() {
		defer close(checked)
		if freshness == observe.Fresh {
			a.check(ctx)
		}
	}()
	stored := a.disk.State()
	if len(stored.Members) == 0 && stored.Grant != nil {
		stored.Members = stored.Grant.Members
	}
	peers := a.readPeers(ctx, stored.Members, freshness)
	<-checked
	return a.Report(), peers
}

// readPeers returns the reports of the other members that answer, including any that only they know of.
func (a *Agent) readPeers(ctx context.Context, members member.Peers, freshness observe.Freshness) []*member.Report {
	if freshness == observe.Fresh {
		a.checkOld(ctx)
	}
	reports, grant := a.oldPeers(), a.disk.State().Grant
	asked := map[string]bool{a.config.Address.PeerURL(): true}
	old := func(id member.ID) bool {
		return isOld(grant, id) || slices.ContainsFunc(reports, func(r *member.Report) bool { return r.ID == id && r.Agentless })
	}
	for range 2 {
		var agents []agentapi.Agent
		for _, peer := range members {
			if address, err := member.AddressOfPeer(peer.PeerURL); err == nil && !asked[peer.PeerURL] && !old(peer.ID) {
				asked[peer.PeerURL] = true
				agents = append(agents, a.peers.At(address.Agent()))
			}
		}
		reports = slices.DeleteFunc(append(reports, observe.Collect(ctx, agents, freshness)...), func(r *member.Report) bool { return r == nil })
		members = quorum.Membership(reports)
	}
	return reports
}
