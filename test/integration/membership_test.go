package integration

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

// follow keeps a client's endpoints current, as a load balancer would, and returns the status with the
// lowest fault tolerance that it saw.
func follow(c *local.Cluster, traffic *local.Traffic, done func(local.Status) bool) (lowest local.Status) {
	c.Await("the change is complete", func(s local.Status) bool {
		var endpoints []string
		for _, m := range s.Members {
			if m.Role == v1alpha1.RoleLeader || m.Role == v1alpha1.RoleFollower {
				endpoints = append(endpoints, m.ClientURL)
			}
		}
		if len(endpoints) > 0 && !slices.Equal(endpoints, traffic.Client.Endpoints()) {
			traffic.Client.SetEndpoints(endpoints...)
		}
		if s.Leader != "" && (lowest.Leader == "" || s.FaultTolerance < lowest.FaultTolerance) {
			lowest = s
		}
		return s.Healthy() && done(s)
	})
	return lowest
}

func TestScalingKeepsEveryKey(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	before, check := c.Status(), c.Seed()
	c.Apply("replicas: 3")
	traffic := c.Load()
	for _, replicas := range []int{5, 3} {
		c.Run("apply", "-f", c.File(fmt.Sprint("replicas: ", replicas)))
		follow(c, traffic, func(s local.Status) bool { return len(s.Members) == replicas })
	}
	traffic.MustBeClean()
	c.Apply("replicas: 1")
	check()
	local.Says(t, c.Apply("replicas: 0"), "stopped")
	if stopped := c.Status(); stopped.Members[0].EtcdPID != 0 {
		t.Errorf("etcd still runs: %+v", stopped.Members)
	}
	c.Apply("replicas: 3")
	if after := c.Status(); after.ClusterID != before.ClusterID || after.Replicas != 3 {
		t.Errorf("it ends as %+v", after)
	}
	check()
}

func awaitSuccessor(c *local.Cluster, old v1alpha1.MemberStatus) local.Status {
	return c.Await(old.Name+" votes under a new ID", func(s local.Status) bool { return s.Healthy() && s.Member(old.Name).ID != old.ID })
}

func TestWipedDiskHeals(t *testing.T) {
	t.Parallel()
	c := local.UpRaced(t, "")
	before, check, traffic := c.Status(), c.Seed(), c.Load()

	leader := before.Member(before.Leader)
	if err := os.RemoveAll(leader.DataDir); err != nil {
		t.Fatal(err)
	}
	first := awaitSuccessor(c, leader).Members[0]

	c.Signal(syscall.SIGSTOP, c.PID())
	c.Signal(syscall.SIGKILL, first.AgentPID, first.EtcdPID)
	local.Eventually(t, "the disk to be wiped", func() bool { return os.RemoveAll(first.DataDir) == nil })
	c.Signal(syscall.SIGCONT, c.PID())
	if after := awaitSuccessor(c, first); after.ClusterID != before.ClusterID || len(after.Members) != 3 {
		t.Errorf("it ends as %+v", after)
	}
	traffic.Finish()
	check()
}

func TestLearnerKeepsTryingAndStartsWithTheMemberListAsItIsThen(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 5")
	check, followers := c.Seed(), c.Status().Followers()
	late, removed := followers[0], followers[1]
	c.Signal(syscall.SIGSTOP, late.AgentPID)
	c.Signal(syscall.SIGKILL, late.EtcdPID)
	release := occupy(t, peerAddress(t, late))
	if err := os.RemoveAll(late.DataDir); err != nil {
		t.Fatal(err)
	}
	c.Signal(syscall.SIGCONT, late.AgentPID)
	learner := c.Await("its etcd fails to start as a learner", func(s local.Status) bool {
		m := s.Member(late.Name)
		return m.Role == v1alpha1.RoleLearner && strings.Contains(m.Detail, "address already in use")
	}).Member(late.Name)

	id, err := strconv.ParseUint(removed.ID, 16, 64)
	if err != nil {
		t.Fatal(err)
	}
	client := c.Client(followers[2].ClientURL)
	local.Eventually(t, "the member list to change", func() bool {
		_, err := client.MemberRemove(c.Context(), id)
		return err == nil
	})
	release()
	if after := awaitSuccessor(c, removed); after.Member(late.Name).ID != learner.ID {
		t.Errorf("the learner %s was given up for %s", learner.ID, after.Member(late.Name).ID)
	}
	check()
}

func TestDamagedDiskIsSetAsideAndReplaced(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	check := c.Seed()
	replaced := func(m v1alpha1.MemberStatus, cause member.Fault) {
		awaitSuccessor(c, m)
		local.Says(t, c.Log(m.Name), `"fault":"`+string(cause)+`"`)
		if kept, _ := os.ReadDir(filepath.Join(m.DataDir, "set-aside")); len(kept) != 1 {
			t.Errorf("%s has set aside %v", m.Name, kept)
		}
	}

	followers := c.Status().Followers()
	corrupt, rolledBack := followers[0], followers[1]
	whileDown(t, c, corrupt, func() error {
		return os.WriteFile(filepath.Join(corrupt.DataDir, "etcd/member/snap/db"), bytes.Repeat([]byte("junk"), 1<<15), 0o600)
	})
	replaced(corrupt, member.Corrupt)

	etcdDir, old := filepath.Join(rolledBack.DataDir, "etcd"), filepath.Join(t.TempDir(), "old")
	whileDown(t, c, rolledBack, func() error { return os.CopyFS(old, os.DirFS(etcdDir)) })
	rolledBack = c.Await("it is back", func(s local.Status) bool {
		return s.Healthy() && s.Member(rolledBack.Name).EtcdPID != rolledBack.EtcdPID
	}).Member(rolledBack.Name)
	if _, err := c.Client(rolledBack.ClientURL).Put(c.Context(), "later", "write"); err != nil {
		t.Fatal(err)
	}
	whileDown(t, c, rolledBack, func() error { return errors.Join(os.RemoveAll(etcdDir), os.Rename(old, etcdDir)) })
	replaced(rolledBack, member.RolledBack)
	check()
}

func TestLostMemberIsReplacedAndDoesNoHarmWhenItReturns(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "healing: {after: 10s}")
	before, check := c.Status(), c.Seed()
	lost := before.Followers()[0]
	c.Signal(syscall.SIGSTOP, lost.AgentPID, lost.EtcdPID)
	c.Await("it is removed", func(s local.Status) bool { return s.Leader != "" && s.Member(lost.Name).ID == "" })
	c.Signal(syscall.SIGCONT, lost.AgentPID, lost.EtcdPID)
	after := c.Await("its successor votes", func(s local.Status) bool { return s.Healthy() && s.Member(lost.Name).Name == "" })
	untouched(t, before, after, lost.Name)
	if _, err := os.Stat(filepath.Join(lost.DataDir, "etcd")); err != nil || after.Leader != before.Leader {
		t.Errorf("its data: %v; the leader went from %s to %s", err, before.Leader, after.Leader)
	}
	check()
}

func TestMovesKeepTheSpareVoteAndFailNoRequest(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "placement: {zones: [a, b], majorityZone: b}")
	local.Says(t, c.Run("status"), "losing zone b costs quorum", "add a third zone, or run two clusters with opposite majorities")
	threeZones := c.File("placement: {zones: [a, b, c]}")
	local.Says(t, c.Run("plan", "-f", threeZones), "create main-3 in c", "survives the loss of any one zone")

	traffic := c.LoadThrough(c.Client(), load.Options{Writers: 16, Pause: pause})
	c.Run("apply", "-f", threeZones)
	lowest := follow(c, traffic, func(s local.Status) bool { return s.ObservedGeneration == 2 })
	local.Says(t, c.Run("status"), "survives the loss of any one zone")

	leader := c.Status().Leader
	c.Run("member", "replace", leader)
	follow(c, traffic, func(s local.Status) bool { return s.Member(leader).Name == "" })
	traffic.MustBeClean()
	if lowest.FaultTolerance != 1 {
		t.Errorf("the cluster lost its spare vote during the move: %+v", lowest)
	}
}

func TestLeaderMovesIntoItsZoneOnce(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "placement: {zones: [a, b, c]}")
	wanted, before, traffic := c.Status().Followers()[0], term(t, c), c.Load()
	c.Apply("placement: {zones: [a, b, c], leaderZone: " + wanted.Zone + "}")
	c.Await("the leader has moved", func(s local.Status) bool { return s.Healthy() && s.Leader == wanted.Name })
	traffic.MustBeClean()
	if after := term(t, c); after != before+1 {
		t.Errorf("the term went from %d to %d", before, after)
	}
}
