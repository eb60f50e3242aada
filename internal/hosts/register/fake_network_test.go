package register

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// fakeNetwork holds the real acceptors in memory, and delays, drops, repeats and partitions what reaches them.
type fakeNetwork struct {
	mu       sync.Mutex
	random   *rand.Rand
	machines []member.Address
	copies   map[member.Address]Copy
	// cut has the pairs of proposer and machine that cannot talk.
	cut  map[string]bool
	calm bool
	// accepted is every copy that any machine ever held.
	accepted []Copy
	inFlight sync.WaitGroup
	wipes    int
	// tamper plants a bug in the acceptor.
	tamper func(before Copy, p proposal, answer vote) vote
}

func newFakeNetwork(seed uint64, size int) *fakeNetwork {
	n := &fakeNetwork{random: rand.New(rand.NewPCG(seed, 0)), copies: map[member.Address]Copy{}, cut: map[string]bool{}}
	for i := range size {
		address := member.Address{Host: fmt.Sprint("m", i)}
		n.machines, n.copies[address] = append(n.machines, address), Copy{Life: Life(address.Host)}
	}
	return n
}

func (n *fakeNetwork) draw(below int64) int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.random.Int64N(below)
}

func (n *fakeNetwork) chance(percent int64) bool { return n.draw(100) < percent }

func (n *fakeNetwork) pause(limit time.Duration) { time.Sleep(time.Duration(n.draw(int64(limit)))) }

// travel reports whether a message arrives. Some take longer than whole rounds of other proposers.
func (n *fakeNetwork) travel(link string) bool {
	n.mu.Lock()
	calm, cut := n.calm, n.cut[link]
	n.mu.Unlock()
	if n.pause(3 * time.Millisecond); calm {
		return true
	}
	if n.chance(8) {
		n.pause(400 * time.Millisecond)
	}
	return !cut && !n.chance(8)
}

func (n *fakeNetwork) register(name string, known Copy) *Register {
	propose := func(_ context.Context, to member.Address, p proposal) (vote, error) {
		link := name + to.Host
		if n.chance(5) {
			n.inFlight.Go(func() { n.pause(time.Second); n.deliver(to, p) })
		}
		if !n.travel(link) {
			return vote{}, errors.New("the request was lost")
		}
		answer := n.deliver(to, p)
		if !n.travel(link) {
			return vote{}, errors.New("the answer was lost")
		}
		return answer, nil
	}
	// So few ballots to choose from make proposers draw the same one.
	draw := func(below int64) int64 {
		if below == 1<<proposerBits {
			below = 2
		}
		return n.draw(below)
	}
	return &Register{known: known, propose: propose, draw: draw}
}

func (n *fakeNetwork) deliver(to member.Address, p proposal) vote {
	n.mu.Lock()
	defer n.mu.Unlock()
	answer := n.copies[to].consider(p)
	if n.tamper != nil {
		answer = n.tamper(n.copies[to], p, answer)
	}
	if n.copies[to] = answer.Copy; answer.Granted && p.Record != nil {
		n.accepted = append(n.accepted, answer.Copy)
	}
	return answer
}

func (n *fakeNetwork) partition(proposers []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cut)
	if n.random.IntN(2) == 0 {
		return
	}
	side := map[string]bool{}
	for _, machine := range n.machines {
		side[machine.Host] = n.random.IntN(2) == 0
	}
	for _, proposer := range proposers {
		own := n.random.IntN(2) == 0
		for _, machine := range n.machines {
			n.cut[proposer+machine.Host] = side[machine.Host] != own
		}
	}
}

// wipe loses a machine's disk, unless that is more than the register promises to survive: each set of
// keepers retains a majority of its disks, or one that knows that the set has been succeeded.
func (n *fakeNetwork) wipe(machine member.Address, acknowledged *Record) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if acknowledged == nil || len(acknowledged.FormerKeepers) > 0 {
		return
	}
	survives := func(group Keepers, since Ballot) bool {
		alive := 0
		for _, keeper := range group {
			held := n.copies[keeper.Address]
			if keeper.Address == machine {
				continue
			}
			if held.Life == keeper.Life {
				alive++
			}
			if since < acknowledged.KeepersSince && held.Accepted >= acknowledged.KeepersSince {
				return true
			}
		}
		return alive >= quorum.Of(len(group))
	}
	for _, held := range n.accepted {
		r := held.Record
		if !survives(r.Keepers, r.KeepersSince) || len(r.FormerKeepers) > 0 && !survives(r.FormerKeepers, r.KeepersSince-1) {
			return
		}
	}
	n.wipes++
	n.copies[machine] = Copy{Life: Life(fmt.Sprint(machine.Host, "-", n.wipes))}
}
