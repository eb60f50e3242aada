//go:build !releases

package integration

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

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
	// What Quorate can know beforehand restarts nobody.
	c.Refused([]string{"apply", "--wait", "-f", c.File("etcd: {flags: {snapshot-cuont: 1}}")}, "stalled", "did you mean snapshot-count?")
	c.Refused([]string{"apply", "--wait", "-f", c.File("etcd: {flags: {cipher-suites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256], tls-max-version: TLS1.2}}")}, "stalled", "ECDSA keys")
	untouched(t, before, c.Status(), "")

	c.Refused([]string{"apply", "--wait", "-f", c.File("etcd: {flags: {snapshot-count: many}}")}, "stalled", `invalid value "many"`)
	out, _ := c.Try("status")
	local.Says(t, out, "Stalled", first+" cannot start", `invalid value "many"`)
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
	// A new etcd has the data format of 3.5 for some seconds, and a restart would wait for that.
	local.Eventually(t, "etcd to convert its data", func() bool { return !strings.Contains(c.Run("plan", "-f", changed), "ChangingVersion") })
	local.Says(t, c.Run("plan", "-f", changed), `+ spec.etcd.quota: "1Gi"`, "1. restart main-0", "requests pause")
	c.Run("pause")
	c.Refused([]string{"apply", "--wait", "-f", changed}, "paused", "quorate resume")
	untouched(t, before, c.Status())
	c.Run("resume", "--wait")
	restartOrder(t, before, c.Status())
	local.Says(t, c.Log("main-0"), "--quota-backend-bytes=1073741824")
}
