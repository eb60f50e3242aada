package integration

import (
	"encoding/json"
	"slices"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

// restartOrder lists the members by when their etcd started, and fails if any was not restarted.
func restartOrder(t *testing.T, before, after local.Status) []string {
	t.Helper()
	members := slices.Clone(after.Members)
	slices.SortFunc(members, func(a, b v1alpha1.MemberStatus) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	var names []string
	for _, m := range members {
		if names = append(names, m.Name); m.EtcdPID == before.Member(m.Name).EtcdPID {
			t.Errorf("%s was not restarted", m.Name)
		}
	}
	return names
}

func untouched(t *testing.T, before, after local.Status, but ...string) {
	t.Helper()
	for _, m := range before.Members {
		if now := after.Member(m.Name); !slices.Contains(but, m.Name) && (now.EtcdPID != m.EtcdPID || now.State != string(member.Serving)) {
			t.Errorf("%s was disturbed: it is %s with process %d, and had %d", m.Name, now.State, now.EtcdPID, m.EtcdPID)
		}
	}
}

func term(t *testing.T, c *local.Cluster) uint64 {
	t.Helper()
	answer, err := c.Client().Get(c.Context(), "any")
	if err != nil {
		t.Fatal(err)
	}
	return answer.Header.RaftTerm
}

func TestRolloutFailsNoRequestAndTakesTheLeaderLast(t *testing.T) {
	t.Parallel()
	c := local.UpRaced(t, "")
	traffic := c.Load()
	for _, change := range []func(){
		func() { c.Run("restart", "--wait") },
		func() { c.Apply("etcd: {flags: {snapshot-count: 20000}}") },
	} {
		before, termBefore := c.Status(), term(t, c)
		change()
		if order := restartOrder(t, before, c.Status()); order[2] != before.Leader {
			t.Errorf("the order was %v, and %s led", order, before.Leader)
		}
		if elections := term(t, c) - termBefore; elections != 1 {
			t.Errorf("leadership moved %d times", elections)
		}
	}
	traffic.MustBeClean()
	for _, m := range c.Status().Members {
		local.Says(t, c.Log(m.Name), `"snapshot-count":20000`)
	}
	local.Says(t, c.Apply(`etcd: {flags: {"--snapshot-count": "20000"}}`), "unchanged")
}

func TestDrillWithoutClientTLS(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "tls: {client: Disabled}")
	local.Says(t, c.Run("env"), "ETCDCTL_ENDPOINTS=http://", "unset ETCDCTL_CERT")
	before := c.Status()
	var result load.Result
	if err := json.Unmarshal([]byte(c.Run("drill", "--pause", "50ms", "-o", "json")), &result); err != nil || !result.Clean() {
		t.Errorf("drill: %v; error: %v", result, err)
	}
	restartOrder(t, before, c.Status())
	if left, err := c.Client().Get(c.Context(), "", clientv3.WithFromKey(), clientv3.WithCountOnly()); err != nil || left.Count != 0 {
		t.Errorf("the drill left keys behind: %v; error: %v", left, err)
	}
}

func TestUpdateTakesASickMemberFirst(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before := c.Status()
	sick := before.Followers()[1] // By number, another would go before it.
	traffic := c.LoadThrough(c.Client(before.Member(before.Leader).ClientURL, before.Followers()[0].ClientURL), load.Options{Writers: 16, Pause: pause})

	c.Signal(syscall.SIGSTOP, sick.EtcdPID)
	c.Run("restart", "--wait")
	if order := restartOrder(t, before, c.Status()); order[0] != sick.Name || order[2] != before.Leader {
		t.Errorf("the order was %v, with %s frozen and %s leading", order, sick.Name, before.Leader)
	}
	traffic.MustBeClean()
}

func TestUpdateWaitsForAMemberThatStaysSick(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before := c.Status()
	sick := before.Followers()[1]
	traffic := c.LoadThrough(c.Client(before.Member(before.Leader).ClientURL, before.Followers()[0].ClientURL), load.Options{Writers: 16, Pause: pause})

	c.Signal(syscall.SIGSTOP, sick.AgentPID, sick.EtcdPID)
	c.Refused([]string{"restart", "--wait", "--timeout", "6s"}, "not complete", sick.Name)
	out, code := c.Try("status")
	if local.Says(t, out, "degraded", sick.Name+" must be updated first"); code != 1 {
		t.Errorf("status exited with %d", code)
	}
	untouched(t, before, c.Status(), sick.Name)

	// Thawed with its peer port taken, it crash-loops on the new template.
	c.Signal(syscall.SIGKILL, sick.EtcdPID)
	release := occupy(t, peerAddress(t, sick))
	c.Signal(syscall.SIGCONT, sick.AgentPID)
	now := c.Await("it is updated and fails", func(s local.Status) bool { return s.Is(sick.Name, member.Failed) && s.Member(sick.Name).UpToDate })
	out, _ = c.Try("status")
	local.Says(t, out, "address already in use")
	untouched(t, before, now, sick.Name)

	release()
	if order := restartOrder(t, before, c.AwaitHealthy()); order[0] != sick.Name {
		t.Errorf("the order was %v", order)
	}
	traffic.MustBeClean()
}

func TestRejectedFlagStopsAtOneMemberAndRevertingIsEnough(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before, traffic := c.Status(), c.Load()
	first := before.Followers()[0].Name
	c.Refused([]string{"apply", "--wait", "-f", c.File("etcd: {flags: {no-such-flag: 1}}")}, "stalled", "flag provided but not defined: -no-such-flag")
	out, _ := c.Try("status")
	local.Says(t, out, "Stalled", first+" cannot start", "flag provided but not defined: -no-such-flag")
	untouched(t, before, c.Status(), first)

	c.Apply("")
	untouched(t, before, c.Status(), first)
	traffic.MustBeClean()
}

func TestSIGTERMToEveryAgentIsARollingRestart(t *testing.T) {
	t.Parallel()
	c := local.UpRaced(t, "")
	before, traffic := c.Status(), c.Load()
	for _, m := range before.Members {
		c.Signal(syscall.SIGTERM, m.AgentPID)
	}
	after := c.Await("every agent is new", func(s local.Status) bool {
		return s.Healthy() && !slices.ContainsFunc(s.Members, func(m v1alpha1.MemberStatus) bool { return m.AgentPID == before.Member(m.Name).AgentPID })
	})
	restartOrder(t, before, after)
	traffic.MustBeClean()
}

func TestPauseHoldsAChangeBack(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	before, changed := c.Status(), c.File("replicas: 1\netcd: {quota: 1Gi}")
	local.Says(t, c.Run("plan", "-f", changed), `+ spec.etcd.quota: "1Gi"`, "1. restart main-0", "requests pause")
	c.Run("pause")
	c.Refused([]string{"apply", "--wait", "-f", changed}, "paused", "quorate resume")
	untouched(t, before, c.Status())
	c.Run("resume", "--wait")
	restartOrder(t, before, c.Status())
	local.Says(t, c.Log("main-0"), "--quota-backend-bytes=1073741824")
}
