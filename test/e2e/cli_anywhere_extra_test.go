//go:build e2e && anywhere && !ci && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/core/member"
)

func TestTheCommandLineMakesAndChangesACluster(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	contains(t, c.plugin("plan", "-f", c.file("")), "main-0, main-1, main-2")
	contains(t, c.plugin("apply", "-f", c.file(""), "--wait"), "stored as generation 1")
	contains(t, c.plugin("apply", "-f", c.file("")), "unchanged")
	before := decode[status](t, c.quorate("status", "main", "-o", "json"))
	if before.FaultTolerance != 1 || leader(before).Role != v1alpha1.RoleLeader || leader(before).StartedAt == nil {
		t.Errorf("status -o json: %+v", before)
	}
	contains(t, c.plugin("plan", "-f", c.file("etcd: {quota: 3Gi}")), "restart "+before.Leader)

	c.plugin("pause")
	c.plugin("restart")
	c.awaitCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, "Paused")
	c.expectRestarted(before)
	c.plugin("resume")
	result := c.awaitRestarted(before)
	if result.ClusterID != before.ClusterID {
		t.Errorf("the cluster ID went from %s to %s", before.ClusterID, result.ClusterID)
	}

	output, err := c.try("quorate", "status", "other")
	if contains(t, output, "has none named other"); exitCode(err) != 2 {
		t.Errorf("status of a missing cluster: %v, want exit code 2", err)
	}
}

func TestTheCommandLineLooksAtAndDrainsMembers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	s := c.status()
	contains(t, c.plugin("status"), s.ClusterID, s.Leader, "Serving")
	fleet, _ := execute("", "quorate", "status", "-A") // Other tests' clusters decide the exit code.
	contains(t, strings.Join(strings.Fields(fleet), " "), c.Namespace+" main")
	eventually(t, "top to have every member's figures", func() error {
		output := c.quorate("top", "-o", "json")
		if members := decode[struct{ Members []display.Usage }](t, output).Members; len(members) != 3 || strings.Contains(output, `"residentBytes": 0`) {
			return fmt.Errorf("top printed %s", output)
		}
		return nil
	})
	contains(t, c.plugin("top"), s.Leader, "MiB")
	contains(t, run(t, "env", "XDG_CACHE_HOME="+t.TempDir(), "quorate", "env", "-n", c.Namespace), "kubectl port-forward", "export ETCDCTL_KEY=")

	flow := c.trafficFromPod()
	contains(t, c.plugin("member", "can-stop", s.Leader), "yes")
	c.plugin("member", "drain", s.Leader)
	if drained := c.awaitState(s.Leader, member.Maintenance); drained.Leader == s.Leader || drained.FaultTolerance != 1 {
		t.Errorf("after draining %s: %+v", s.Leader, drained)
	}
	c.awaitEndpoints(c.Client(), 2)
	c.plugin("member", "resume", s.Leader)
	c.awaitEndpoints(c.Client(), 3)
	flow.expectClean()
}
