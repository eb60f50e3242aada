package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

const (
	// comparePeriod is how often the members' data is compared, or less often if that would take more
	// than one part in compareShare of the time.
	comparePeriod = 5 * time.Minute
	compareShare  = 200
	// compareLook is how often the leader looks for a member that has started since the last round.
	compareLook = 5 * time.Second
)

// compareHashes has every voter hash its keys while this member leads. The planner acts on the results.
func (a *Agent) compareHashes(ctx context.Context) {
	var next, notBefore time.Time
	for sleep(ctx, compareLook) {
		self := a.Report()
		if !self.Leads() || len(self.Members.Voters()) < 2 || time.Now().Before(notBefore) {
			continue
		}
		voters := a.steadyVoters(ctx, self)
		last := quorum.Compare(self.Hash, self.Members.Voters(), voters)
		alarmed := slices.Contains(self.Alarms, member.AlarmCorrupt)
		unheard := slices.ContainsFunc(voters, func(r *member.Report) bool {
			return r.Hash.Round != self.Hash.Round || r.Hash.Compacted != self.Hash.Compacted
		})
		due := time.Now().After(next) || unheard || self.Hash.Round == "" || (last.Split || alarmed) && !last.Round.Second
		if len(voters) < 2 || !due {
			continue
		}
		began := time.Now()
		for second := last.Split || alarmed; a.askForHashes(ctx, self, voters, second).Split && !second; {
			second = true
		}
		took := time.Since(began)
		next, notBefore = time.Now().Add(max(comparePeriod, compareShare*took)), time.Now().Add(10*took)
	}
}

// steadyVoters are those that are healthy. There are none while a change is under way, which hashing
// would slow down, or while releases differ, which may hash differently.
func (a *Agent) steadyVoters(ctx context.Context, self *member.Report) []*member.Report {
	all := append(a.readPeers(ctx, self.Members, observe.Cached), self)
	if slices.ContainsFunc(all, func(r *member.Report) bool {
		return r.Turn != "" || r.Defragmenting || r.Healthy() && (r.HealthyFor < compareLook || r.Version != self.Version)
	}) {
		return nil
	}
	return slices.DeleteFunc(all, func(r *member.Report) bool { return !r.Healthy() || r.Token != self.Token || r.Agentless })
}

func (a *Agent) askForHashes(ctx context.Context, self *member.Report, voters []*member.Report, second bool) quorum.Comparison {
	a.check(ctx)
	order := member.HashOrder{Round: member.Random[member.RunID](), Revision: a.known().status.Revision, Second: second}
	var answers []*member.Report
	// A member applies nothing while it hashes, so they take turns.
	for _, voter := range voters {
		if hash, err := a.hashOf(ctx, self, voter.ID, order); err == nil {
			answers = append(answers, &member.Report{Raft: member.Raft{ID: voter.ID}, Database: member.Database{Hash: hash}})
		}
	}
	return quorum.Compare(a.known().hash, self.Members.Voters(), answers)
}

func (a *Agent) hashOf(ctx context.Context, self *member.Report, id member.ID, order member.HashOrder) (member.Hash, error) {
	if id == self.ID {
		return a.serveHash(ctx, order)
	}
	peer, _ := self.Members.Find(id)
	address, err := member.AddressOfPeer(peer.PeerURL)
	if err != nil {
		return member.Hash{}, err
	}
	return agentapi.Hash.Call(ctx, a.peers.At(address.Agent()), order)
}

func (a *Agent) serveHash(ctx context.Context, order member.HashOrder) (member.Hash, error) {
	r := a.known().run
	if r == nil {
		return member.Hash{}, errors.New("etcd is not running")
	}
	hash, err := r.link.Hash(ctx, order)
	a.update(func(f *facts) {
		if f.run == r && err == nil {
			f.hash = hash
		}
	})
	return hash, err
}

func (a *Agent) obeyCondemn(ctx context.Context, order member.CondemnOrder) error {
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	if self := a.Report(); self.ID != order.ID || self.Hash.Round != order.Round {
		a.done()
		return agentapi.Refuse("the data of %s has been compared again since this was planned", self.Name)
	}
	return a.leaveThen(ctx, quorum.MayLeave, func(ctx context.Context) {
		a.store(func(s *disk.State) { s.Damage = &disk.Damage{Fault: member.Corrupt, Detail: order.Why} })
		a.stopGracefully(ctx)
	})
}
