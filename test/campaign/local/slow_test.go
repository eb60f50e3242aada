//go:build e2e

package local

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/test/local"
)

func metric(m victim, name, label string) float64 {
	_, metrics := local.Get(m.ProbeURL + "/metrics")
	return etcdlink.Metrics(metrics).Sum(name, func(labels []byte) bool { return strings.Contains(string(labels), label) })
}

func (s *site) awaitShed(m victim) local.Status {
	s.t.Helper()
	return s.Await(m.Name+" has shed its clients", func(s local.Status) bool {
		slow := s.Member(m.Name).Slow
		return slow != nil && slow.Shed && s.Reason() == "Settled"
	})
}

func (s *site) awaitCondition(kind, reason string) string {
	s.t.Helper()
	status := s.Await(kind+" has the reason "+reason, func(s local.Status) bool {
		c := meta.FindStatusCondition(s.Conditions, kind)
		return c != nil && c.Reason == reason
	})
	return meta.FindStatusCondition(status.Conditions, kind).Message
}

func (s *site) timesLed(m victim) int {
	return strings.Count(s.Log(m.Name), m.ID+" became leader at term")
}

func TestASlowLeaderStepsDownShedsItsClientsIsUpdatedAndReturns(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "placement: {zones: [a, b, c], leaderZone: a}")
	before := s.Await("zone a leads", func(s local.Status) bool { return s.Healthy() && s.Member(s.Leader).Zone == "a" })
	slow, traffic := before.Member(before.Leader), s.Load()
	led, heal := s.timesLed(slow), slowDisk(t, s.disk(slow), 100*time.Millisecond)

	if status := s.awaitShed(slow); status.Leader == slow.Name || status.ReadyReplicas != 3 || status.FaultTolerance != 1 || clientsOf(slow) > 0 {
		t.Errorf("%s must vote, follow and have no clients; it has %v, and the status is %+v", slow.Name, clientsOf(slow), status)
	}
	s.Refused([]string{"status"}, "degraded", slow.Name+" is slow: its disk's syncs take", "It votes, and takes no clients", "Maintenance,slow")
	s.Refused([]string{"top"}, slow.Name+" is slow: its disk's syncs take")
	if metric(slow, "quorate_agent_slow", `cause="Syncs"`) != 1 {
		t.Error("no metric says that it is slow")
	}

	s.Run("restart", "--wait")
	if s.awaitShed(slow); led == 0 || s.timesLed(slow) != led {
		t.Errorf("%s had led %d times, and now %d", slow.Name, led, s.timesLed(slow))
	}
	heal()
	s.Await("it serves again", func(s local.Status) bool { return s.Healthy() && s.Is(slow.Name, member.Serving) })
	traffic.MustBeClean()
}

func TestALeaderStaysWhileItsFollowersCannotReachEachOther(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "replicas: 3")
	before := s.Status()
	leader, followers := before.Member(before.Leader), before.Followers()
	traffic, heal := s.Load(), s.cutLink(followers[0], followers[1])
	cut := followers[0].Name + " and " + followers[1].Name + " cannot reach each other"
	local.Eventually(t, "the cut to be named", func() bool { return strings.Contains(s.awaitCondition(v1alpha1.ConditionConnected, "LinkDown"), cut) })
	s.Refused([]string{"status"}, "degraded", "no further loss of a member")
	s.Refused([]string{"member", "can-stop", leader.Name}, "cannot reach each other")
	s.Run("member", "can-stop", followers[0].Name)

	s.signal(syscall.SIGTERM, leader, isAgent)
	s.Await("the leader waits for the link", func(s local.Status) bool {
		return s.Leader == leader.Name && strings.Contains(s.Member(leader.Name).Detail, "cannot reach each other")
	})
	heal()
	s.Await("it has had its turn", func(s local.Status) bool { return s.Healthy() && s.Member(leader.Name).AgentPID != leader.AgentPID })
	traffic.MustBeClean()
}
