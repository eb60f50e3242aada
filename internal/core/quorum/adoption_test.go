package quorum_test

import (
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

func TestOnlyOneMemberAtATimeCannotBeDialled(t *testing.T) {
	c := healthyCluster(3)
	for i, r := range c {
		r.PlainPeer, r.Members[i].Listed = true, "http://"+string(r.Name)
	}
	secure := func(id member.ID) error {
		return quorum.MayChange(member.MembershipOrder{Change: member.Secure, ID: id, Seen: c[0].Members}, c[0], c.without(0))
	}
	if err := secure(2); err != nil {
		t.Fatal(err)
	}
	if c[0].Members[1].Listed = ""; secure(3) == nil {
		t.Error("a second member is listed under TLS before the first has restarted")
	}
	if c[1].PlainPeer = false; secure(3) != nil {
		t.Error(secure(3))
	}
}

func TestAClientlessMemberIsOutOfTheWayOfItsOwnRemovalOnly(t *testing.T) {
	c := healthyCluster(5)
	c[1].State, c[1].Turn, c[1].Clientless = member.Draining, member.TurnAnnounced, true
	remove := func(id member.ID) error {
		return quorum.MayChange(member.MembershipOrder{Change: member.Remove, ID: id, Seen: c[0].Members}, c[0], c.without(0))
	}
	if remove(2) != nil || remove(3) == nil {
		t.Errorf("removing it gives %v, and removing another %v", remove(2), remove(3))
	}
	if c[2].State, c[3].State = member.Isolated, member.Isolated; remove(2) == nil {
		t.Error("it is counted as healthy")
	}
}

func TestALeaderlessOldMemberHoldsUpNoRestart(t *testing.T) {
	c := healthyCluster(3)
	for _, r := range c {
		r.State, r.Leader = member.Isolated, 0
	}
	c[1].Agentless, c[2].Agentless = true, true
	if quorum.MayLeave(c[0], c.without(0)) == nil {
		t.Error("a member stops the moment it has lost its leader")
	}
	if c[0].LeaderFor = quorum.LeaderlessLimit; quorum.MayLeave(c[0], c.without(0)) != nil {
		t.Error(quorum.MayLeave(c[0], c.without(0)))
	}
}
