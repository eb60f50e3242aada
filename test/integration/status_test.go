//go:build !releases

package integration

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/local"
)

func since(s local.Status, kind string) time.Time {
	return meta.FindStatusCondition(s.Conditions, kind).LastTransitionTime.Time
}

func TestTransitionTimesOutliveTheCoordinator(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 3")
	// A time that nobody remembers is always now.
	aged := func(s local.Status) bool {
		return s.Healthy() && time.Since(since(s, v1alpha1.ConditionReady)) > 2*time.Second
	}
	before := c.Await("Ready has a past", aged)

	leaves := time.Now().Truncate(time.Second)
	coordinator := before.Member(before.Leader)
	c.Signal(syscall.SIGTERM, coordinator.AgentPID)
	after := c.Await("another agent coordinates, and Ready has a past again", func(s local.Status) bool {
		return s.Member(coordinator.Name).AgentPID != coordinator.AgentPID && aged(s)
	})
	if after.Leader == before.Leader {
		t.Fatalf("%s still leads", after.Leader)
	}
	if ready := since(after, v1alpha1.ConditionReady); ready.Before(leaves) {
		t.Errorf("Ready is dated %s, before a member left at %s", ready, leaves)
	}
	for _, kind := range []string{v1alpha1.ConditionStalled, v1alpha1.ConditionCertificatesCurrent} {
		if was, is := since(before, kind), since(c.Status(), kind); !was.Equal(is) {
			t.Errorf("%s never changed, and its time went from %s to %s", kind, was, is)
		}
	}
}

func TestEveryCommandWarnsOfAnUnwiseSpec(t *testing.T) {
	t.Parallel()
	const unwise, warning = "replicas: 1\netcd: {flags: {unsafe-no-fsync: true}}", "a power cut can lose acknowledged writes"
	c := local.Up(t, unwise)
	local.Eventually(t, "`up` to print the status", func() bool { return strings.Contains(c.Output(), "To connect") })
	listed := c.File(unwise + "\nhosts: [{address: 127.0.0.1}]")
	for _, out := range []string{
		c.Output(),
		c.Run("status"),
		c.Run("status", "-o", "json"),
		c.Run("plan", "-f", c.File(unwise)),
		c.Run("apply", "-f", c.File(unwise)),
		c.Run("hosts", "render", "-f", listed, "--dir", t.TempDir()),
	} {
		local.Says(t, out, "spec.etcd.flags[unsafe-no-fsync]", warning)
	}
	if out := c.Apply("replicas: 1"); strings.Contains(out, warning) {
		t.Errorf("the flag has gone, and its warning has not:\n%s", out)
	}
}
