package register

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

var seeds = flag.Uint64("seeds", 60, "how many seeded histories of the register to check")

// history is what proposers were told. Each change appends its own word to the document, so of any two
// acknowledged documents one must begin with the other.
type history struct {
	mu           sync.Mutex
	acknowledged []string
	newest       *Record
	keeperSets   map[Ballot]bool
}

func (h *history) acknowledge(record Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.acknowledged, h.keeperSets[record.KeepersSince] = append(h.acknowledged, string(record.Document)), true
	if h.newest == nil || record.KeepersSince > h.newest.KeepersSince || len(record.Document) > len(h.newest.Document) && record.KeepersSince == h.newest.KeepersSince {
		h.newest = &record
	}
}

func (h *history) fork() error {
	slices.SortFunc(h.acknowledged, func(a, b string) int { return len(a) - len(b) })
	for i := 1; i < len(h.acknowledged); i++ {
		if !strings.HasPrefix(h.acknowledged[i], h.acknowledged[i-1]) {
			return fmt.Errorf("both of these were acknowledged:\n%s\n%s", h.acknowledged[i-1], h.acknowledged[i])
		}
	}
	return nil
}

func appendWord(word string) func(*Record) error {
	return func(record *Record) error {
		if !strings.Contains(string(record.Document), word) {
			record.Document = append(slices.Clone(record.Document), word...)
		}
		return nil
	}
}

func propose(t *testing.T, n *fakeNetwork, h *history, name string, first Copy) {
	register := n.register(name, first)
	for i := range 15 {
		n.pause(500 * time.Millisecond)
		if n.chance(15) { // It starts again from the directory that it had before founding.
			register = n.register(name, first)
		}
		var keepers []member.Address
		if n.chance(30) {
			keepers = slices.DeleteFunc(slices.Clone(n.machines), func(member.Address) bool { return n.chance(40) })
		}
		record, err := register.Update(t.Context(), func(record *Record) error {
			if len(keepers) > 0 {
				record.Keepers = record.Keepers.MovedTo(keepers)
			}
			return appendWord(fmt.Sprintf("<%s%d>", name, i))(record)
		})
		if err == nil {
			h.acknowledge(record)
		}
	}
}

// runHistory must be called in a bubble.
func runHistory(t *testing.T, n *fakeNetwork) (*history, error) {
	first := Copy{Record: &Record{}}
	for _, machine := range n.machines {
		first.Record.Homes = append(first.Record.Homes, plan.Entry{Address: machine})
	}
	first.Record.Begin()
	first.Record.Keepers = first.Record.Keepers[:3]

	h, names := &history{keeperSets: map[Ballot]bool{}}, []string{"a", "b", "c"}
	var proposers sync.WaitGroup
	for _, name := range names {
		proposers.Go(func() { propose(t, n, h, name, first) })
	}
	for range 60 {
		if n.pause(300 * time.Millisecond); n.chance(30) {
			n.partition(names)
		}
		h.mu.Lock()
		n.wipe(n.machines[n.draw(int64(len(n.machines)))], h.newest)
		h.mu.Unlock()
	}
	proposers.Wait()
	time.Sleep(time.Minute) // Every straggler arrives.
	n.mu.Lock()
	n.calm = true
	n.mu.Unlock()
	last, err := n.register("last", first).Update(t.Context(), appendWord("<last>"))
	time.Sleep(time.Minute)
	n.inFlight.Wait()
	if err != nil {
		return h, fmt.Errorf("no change gets through once the faults have ended: %w", err)
	}
	h.acknowledge(last)
	return h, h.fork()
}

func TestTheRecordNeverForks(t *testing.T) {
	var changes, keeperSets, wipes int
	for seed := range *seeds {
		synctest.Test(t, func(t *testing.T) {
			n := newFakeNetwork(seed, 5)
			h, err := runHistory(t, n)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			changes, keeperSets, wipes = changes+len(h.acknowledged), keeperSets+len(h.keeperSets), wipes+n.wipes
		})
	}
	t.Logf("%d changes, %d sets of keepers, %d lost disks", changes, keeperSets, wipes)
	if min(changes, keeperSets, wipes) < 2*int(*seeds) {
		t.Error("too little happened to show anything")
	}
}

func TestHistoriesCatchPlantedBugs(t *testing.T) {
	bugs := map[string]func(before Copy, p proposal, answer vote) vote{
		"a ballot is promised twice": func(before Copy, p proposal, answer vote) vote {
			answer.Granted = p.Ballot >= before.Promised
			return answer
		},
		"a promise is not kept": func(before Copy, p proposal, answer vote) vote {
			if p.Record != nil {
				before.Promised = 0
				return before.consider(p)
			}
			return answer
		},
	}
	for name, bug := range bugs {
		var caught error
		for seed := uint64(0); seed < 2000 && caught == nil; seed++ {
			synctest.Test(t, func(t *testing.T) {
				n := newFakeNetwork(seed, 5)
				n.tamper = bug
				h, _ := runHistory(t, n)
				caught = h.fork()
			})
		}
		if caught == nil {
			t.Errorf("no history shows that %s", name)
		}
	}
}
