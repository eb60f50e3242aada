package agent

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

const (
	// peerPoll is the longest that an agent goes without hearing of its peers' epochs and backups.
	peerPoll = 5 * time.Second
	// peerPause keeps peers whose reports keep changing from costing much.
	peerPause = 50 * time.Millisecond
)

func (a *Agent) agentsAt(addresses []member.Address) (agents []agentapi.Agent) {
	for _, address := range addresses {
		agents = append(agents, a.peers.At(address.Agent()))
	}
	return agents
}

func (a *Agent) ask(ctx context.Context, work lifecycle.Ask) []*member.Report {
	var own sync.WaitGroup
	defer own.Wait()
	if work.Fresh {
		own.Go(func() { a.checkAll(ctx) })
	}
	bounded, cancel := context.WithTimeout(ctx, cmp.Or(work.Limit, agentapi.Report.Timeout))
	defer cancel()
	return observe.Collect(bounded, a.agentsAt(work.Agents), observe.Freshness(work.Fresh))
}

func (a *Agent) followPeers(ctx context.Context) {
	for sleep(ctx, peerPause) {
		a.mu.Lock()
		self := a.publish()
		addresses, follow := a.member.Followed()
		a.mu.Unlock()
		if !follow {
			a.NextReport(ctx, self.Sequence)
			continue
		}
		agents := a.agentsAt(addresses)
		reports := observe.Collect(ctx, agents, observe.Cached)
		a.step(lifecycle.Heard{Peers: reports})
		a.dutyNow.send()
		if self.BacksUp || slices.Contains(reports, nil) { // A silent peer may come back in a later epoch.
			observe.AwaitChange(ctx, agents, reports, peerPoll)
		} else {
			sleep(ctx, peerPoll)
		}
	}
}

func (a *Agent) gatherHashes(ctx context.Context, work lifecycle.Hash) (answers []*member.Report) {
	for _, voter := range work.Voters {
		var hash member.Hash
		address, err := member.AddressOfPeer(voter.PeerURL)
		if address == a.config.Address {
			bounded, cancel := context.WithTimeout(ctx, agentapi.Hash.Timeout)
			hash, err = a.serveHash(bounded, work.Order)
			cancel()
		} else if err == nil {
			hash, err = agentapi.Hash.Call(ctx, a.peers.At(address.Agent()), work.Order)
		}
		if err == nil {
			answers = append(answers, &member.Report{Raft: member.Raft{ID: voter.ID}, Database: member.Database{Hash: hash}})
		}
	}
	return answers
}

func (a *Agent) serveHash(ctx context.Context, order member.HashOrder) (member.Hash, error) {
	r := a.known().run
	if r == nil {
		return member.Hash{}, errNotRunning
	}
	a.hashing.Add(1)
	defer a.hashing.Add(-1)
	hash, err := r.link.Hash(ctx, order)
	if err == nil {
		a.step(lifecycle.Hashed{Run: r.id, Hash: hash})
	}
	return hash, err
}
