package quorum_test

import (
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// cluster holds reports by position. The first member leads.
type cluster []*member.Report

func healthyCluster(voters int) cluster {
	var members member.Peers
	for i := range voters {
		members = append(members, member.Peer{ID: member.ID(i + 1), Name: member.NameFor("m", i)})
	}
	var c cluster
	for _, peer := range members {
		c = append(c, &member.Report{
			Name: peer.Name, State: member.Serving, Redialled: true,
			Raft:    member.Raft{ID: peer.ID, Leader: 1, Term: 2, Commit: 1000, Applied: 1000, Members: members},
			Process: member.Process{Running: true},
			OnDisk:  member.OnDisk{HasData: true, Token: "ours"},
		})
	}
	return c
}

func (c cluster) without(i int) []*member.Report {
	return append(append(cluster{}, c[:i]...), c[i+1:]...)
}

func (c cluster) loseLeader() {
	for _, r := range c {
		r.State, r.Leader, r.LeaderFor = member.Isolated, 0, quorum.LeaderlessLimit
	}
}

func expect(t *testing.T, err error, refusal string) {
	t.Helper()
	got := ""
	if err != nil {
		got = err.Error()
	}
	if got != refusal {
		t.Errorf("the refusal is %q, want %q", got, refusal)
	}
}

const oneOfThree = "that leaves 1 of 3 voters healthy, and a quorum is 2"

func TestMayLeave(t *testing.T) {
	for _, test := range []struct {
		name    string
		voters  int
		arrange func(cluster)
		refusal string
	}{
		{"all are healthy", 3, func(cluster) {}, ""},
		{"a slow cluster's list may have missed a promotion", 3, func(c cluster) {
			c[0].Members[2].Learner = true
			for _, r := range c {
				r.State = member.Isolated
			}
		}, "that leaves 0 of 3 voters healthy, and a quorum is 2"},
		{"a peer does not answer", 3, func(c cluster) { c[2] = nil }, oneOfThree},
		{"one of five does not answer", 5, func(c cluster) { c[2] = nil }, ""},
		{"a peer has announced", 5, func(c cluster) { c[2].Turn = member.TurnAnnounced }, "m-2 has the turn"},
		{"a later follower waits", 3, func(c cluster) { c[2].Turn = member.TurnWanted }, ""},
		{"the leader waits", 3, func(c cluster) { c[0].Turn = member.TurnWanted }, ""},
		{"a sick member waits", 5, func(c cluster) { c[4].Turn, c[4].State = member.TurnWanted, member.CatchingUp }, "m-4 goes first"},
		{"it is sick, and its vote is needed", 3, func(c cluster) { c[1].State, c[2] = member.CatchingUp, nil }, oneOfThree},
		{"two voters need no quorum", 2, func(c cluster) { c[0] = nil }, ""},
		{"two voters exclude each other", 2, func(c cluster) { c[0].Turn = member.TurnAnnounced }, "m-0 has the turn"},
		{"nobody has had a leader for long", 3, cluster.loseLeader, ""},
		{"one had a leader lately", 3, func(c cluster) { c.loseLeader(); c[2].LeaderFor-- }, "that leaves 0 of 3 voters healthy, and a quorum is 2"},
		{"the others have only just returned", 3, func(c cluster) { c[0].Redialled, c[2].Redialled = false, false }, "clients have not had time to return to the other members"},
		{"its own member list is stale", 3, func(c cluster) { c[1].Members, c[2] = c[1].Members[:2], nil }, oneOfThree},
		{"a sick peer's member list is stale", 3, func(c cluster) {
			c[0], c[2].State, c[2].Term, c[2].Members = nil, member.Isolated, 3, c[2].Members[:2]
		}, "that leaves 0 of 3 voters healthy, and a quorum is 2"},
		{"a peer leads another cluster", 3, func(c cluster) {
			c[2].Token, c[2].Leader, c[2].Term, c[2].Members = "theirs", 3, 9, c[2].Members[2:]
		}, oneOfThree},
		{"it knows no member list", 3, func(c cluster) { c[0], c[1].Members, c[2] = nil, nil, nil }, "the member list is not known yet"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := healthyCluster(test.voters)
			test.arrange(c)
			expect(t, quorum.MayLeave(c[1], c.without(1)), test.refusal)
		})
	}
}

func TestTheLastMemberThatServesStaysAndHoldsNobodyUp(t *testing.T) {
	c := healthyCluster(3)
	c[0].State, c[2].State = member.Maintenance, member.Maintenance
	c[1].Turn, c[2].Turn = member.TurnWanted, member.TurnWanted
	expect(t, quorum.MayExit(c[1], c.without(1)), "m-1 is the last member that serves clients")
	expect(t, quorum.MayExit(c[2], c.without(2)), "")

	c[0].State = member.Serving
	expect(t, quorum.MayExit(c[1], c.without(1)), "")
	expect(t, quorum.MayExit(c[2], c.without(2)), "m-1 goes first")

	pair := healthyCluster(2)
	pair[0].State = member.Maintenance
	expect(t, quorum.MayExit(pair[1], pair.without(1)), "")
}

func TestMayChange(t *testing.T) {
	const behind = "the learner has not applied the leader's log"
	for _, test := range []struct {
		name    string
		change  member.Change
		id      member.ID
		arrange func(cluster)
		refusal string
	}{
		{"remove a healthy voter", member.Remove, 3, func(cluster) {}, ""},
		{"remove the voter that is down", member.Remove, 3, func(c cluster) { c[2] = nil }, ""},
		{"remove another", member.Remove, 2, func(c cluster) { c[2] = nil }, "that leaves 1 of 2 voters healthy, and a quorum is 2"},
		{"remove the leader", member.Remove, 1, func(cluster) {}, "the leader must hand off before it is removed"},
		{"ask a follower", member.Remove, 3, func(c cluster) { c[0].Leader = 2 }, "m-0 is not the leader"},
		{"order it late", member.Remove, 3, func(c cluster) { c[0].Members = c[0].Members[:3] }, "the member list has changed since this was planned"},
		{"change during a turn", member.AddLearner, 0, func(c cluster) { c[1].Turn = member.TurnAnnounced }, "m-1 has the turn"},
		{"promote", member.Promote, 4, func(c cluster) { c[2], c[3].Applied = nil, 500 }, ""},
		{"promote a learner that is behind", member.Promote, 4, func(c cluster) { c[3].Applied = 499 }, behind},
		{"promote a learner that is cut off", member.Promote, 4, func(c cluster) { c[3].Leader = 0 }, behind},
		{"promote a learner that does not answer", member.Promote, 4, func(c cluster) { c[3] = nil }, behind},
		{"promote with no quorum in sight", member.Promote, 4, func(c cluster) { c[1], c[2] = nil, nil }, oneOfThree},
		{"order nonsense", "Demote", 3, func(cluster) {}, `unknown membership change "Demote"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := healthyCluster(4)
			c[0].Members[3].Learner, c[3].State = true, member.CatchingUp
			order := member.MembershipOrder{Change: test.change, ID: test.id, Seen: c[0].Members}
			test.arrange(c)
			expect(t, quorum.MayChange(order, c[0], c.without(0)), test.refusal)
		})
	}
}

func TestWaitingMembersGoOneByOneAndTheLeaderLast(t *testing.T) {
	c := healthyCluster(5)
	for _, r := range c {
		r.Turn = member.TurnWanted
	}
	c[3].State = member.CatchingUp
	for _, want := range []int{3, 1, 2, 4, 0} {
		for i, r := range c {
			if err := quorum.MayLeave(r, c.without(i)); r.Turn != "" && (err == nil) != (i == want) {
				t.Fatalf("it is the turn of m-%d, and m-%d is told: %v", want, i, err)
			}
		}
		c[want].Turn, c[want].State = "", member.Serving
	}
}
