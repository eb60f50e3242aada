package quorum_test

import (
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// phase is where a member is in turn-taking, or what a peer saw of it.
type phase uint8

const (
	unheard phase = iota
	serving
	due // has a reason to take a turn, and has told nobody
	waiting
	reading
	granted
	down
)

// race is a state of members that contend for turns. It is comparable, so each is explored once.
type race struct {
	members [5]contender
	// shrunk is set once the last member has been removed.
	shrunk bool
}

type contender struct {
	phase phase
	// next is the peer to read next.
	next uint8
	seen [5]sight
}

type sight struct {
	phase  phase
	shrunk bool
}

// contest is a starting position. A member that is due wants to stop, or to remove the last member.
type contest struct {
	name          string
	phases        []phase
	leaderRemoves bool
	// announcesLate is the mistake of announcing only after the peers were read.
	announcesLate bool
}

func (c contest) voters(shrunk bool) int {
	if shrunk {
		return len(c.phases) - 1
	}
	return len(c.phases)
}

func (c contest) report(i int, seen sight) *member.Report {
	if seen.phase == unheard || seen.phase == down {
		return nil
	}
	r := healthyCluster(len(c.phases))[i]
	r.Members = r.Members[:c.voters(seen.shrunk)]
	switch {
	case seen.phase == waiting:
		r.Turn = member.TurnWanted
	case seen.phase == reading && !c.announcesLate, seen.phase == granted:
		r.Turn = member.TurnAnnounced
	}
	return r
}

func (c contest) allowed(r race, i int) bool {
	var peers []*member.Report
	for j := range c.phases {
		peers = append(peers, c.report(j, r.members[i].seen[j]))
	}
	self := c.report(i, sight{reading, r.shrunk})
	if i == 0 && c.leaderRemoves {
		order := member.MembershipOrder{Change: member.Remove, ID: member.ID(len(c.phases)), Seen: self.Members}
		return quorum.MayChange(order, self, peers) == nil
	}
	return quorum.MayLeave(self, peers) == nil
}

// moves returns the states that member i's next step can lead to. Any read may go unanswered.
func (c contest) moves(r race, i int) []race {
	m := &r.members[i]
	switch {
	case m.phase == due: // SIGTERM makes it wait, and an order makes it try at once.
		m.phase = waiting
		waits := r
		m.phase = reading
		return []race{r, waits}
	case m.phase == waiting:
		m.phase = reading
	case m.phase == reading && int(m.next) < len(c.phases):
		j := m.next
		m.next++
		unanswered := r
		if int(j) != i && r.members[j].phase != down {
			m.seen[j] = sight{r.members[j].phase, r.shrunk}
		}
		return []race{r, unanswered}
	case m.phase == reading && c.allowed(r, i):
		*m = contender{phase: granted}
	case m.phase == reading:
		*m = contender{phase: waiting}
	case m.phase == granted && i == 0 && c.leaderRemoves:
		m.phase, r.shrunk = serving, true
	case m.phase == granted:
		m.phase = down
	case m.phase == down && c.phases[i] != down:
		m.phase = serving
	}
	return []race{r}
}

// explore visits every interleaving. It reports whether any loses quorum, and whether any gives everyone a turn.
func (c contest) explore() (losesQuorum, finishes bool) {
	var start, end race
	for i, phase := range c.phases {
		start.members[i].phase, end.members[i].phase = phase, phase
		if phase == due {
			end.members[i].phase = serving
		}
	}
	end.shrunk = c.leaderRemoves
	visited := map[race]bool{start: true}
	for pending := []race{start}; len(pending) > 0; {
		r := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		up := map[member.ID]bool{}
		for i := range c.voters(r.shrunk) {
			up[member.ID(i)] = r.members[i].phase != down
		}
		if !canCommit(up) {
			return true, false
		}
		for i := range c.phases {
			for _, next := range c.moves(r, i) {
				if !visited[next] {
					visited[next] = true
					pending = append(pending, next)
				}
			}
		}
	}
	return false, visited[end]
}

func TestNoInterleavingOfTurnsLosesQuorum(t *testing.T) {
	for _, c := range []contest{
		{name: "three of three stop", phases: []phase{due, due, due}},
		{name: "two of five stop while one is down", phases: []phase{due, serving, due, down, serving}},
		{name: "one of five stops while one is down and one is removed", phases: []phase{due, due, down, serving, serving}, leaderRemoves: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if losesQuorum, finishes := c.explore(); losesQuorum || !finishes {
				t.Errorf("loses quorum: %t; everyone gets a turn: %t", losesQuorum, finishes)
			}
			c.announcesLate = true
			if losesQuorum, _ := c.explore(); !losesQuorum {
				t.Error("the search misses the race between members that announce too late")
			}
		})
	}
}
