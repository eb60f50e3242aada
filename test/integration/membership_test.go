package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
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

func TestMovesKeepTheSpareVoteAndFailNoRequest(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "placement: {zones: [a, b], majorityZone: b}")
	local.Says(t, c.Run("status"), "losing zone b costs quorum", "add a third zone, or run two clusters with opposite majorities")
	threeZones := c.File("placement: {zones: [a, b, c]}")
	local.Says(t, c.Run("plan", "-f", threeZones), "create main-3 in c", "survives the loss of any one zone")

	before, traffic := c.Status(), c.LoadThrough(c.Client(), load.Options{Writers: 16, Pause: pause})
	c.Run("apply", "-f", threeZones)
	lowest := follow(c, traffic, func(s local.Status) bool { return s.ObservedGeneration == 2 })
	local.Says(t, c.Run("status"), "survives the loss of any one zone")

	leader := c.Status().Leader
	c.Run("member", "replace", leader)
	follow(c, traffic, func(s local.Status) bool { return s.Member(leader).Name == "" })
	traffic.MustBeClean()
	if lowest.FaultTolerance != 1 {
		t.Errorf("the status showed no spare vote during the move: %+v", lowest)
	}
	for _, m := range before.Members {
		if c.Status().Member(m.Name).Name == "" {
			mustVoteUntilRemoved(t, m.Name, c.Log(m.Name))
		}
	}
}

// mustVoteUntilRemoved reads every change of a member's state from its log, where a status is only a sample.
func mustVoteUntilRemoved(t *testing.T, name, log string) {
	t.Helper()
	var story []string
	for line := range strings.Lines(log) {
		var entry struct {
			Msg   string
			Votes bool
		}
		if !strings.Contains(line, `"logger":"quorate-agent"`) || json.Unmarshal([]byte(line), &entry) != nil {
			continue
		}
		if state, changed := strings.CutPrefix(entry.Msg, "the member is "); changed {
			story = append(story, fmt.Sprintf("%s:%t", state, entry.Votes))
		} else if strings.Contains(entry.Msg, "etcd is not running") {
			story = append(story, "failure")
		}
	}
	// A check that times out leaves the vote unconfirmed until the next, which a stop never would. Its agent may be
	// ended before it has heard of the removal.
	if told := strings.Join(story, " "); !regexp.MustCompile(`Serving:true( Draining:\w+)* Draining:true( Removed:false)?( Draining:false| Stopped:false)*$`).MatchString(told) {
		t.Errorf("%s did not vote until it was removed, or started again: %s", name, told)
	}
}
