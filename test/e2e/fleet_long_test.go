//go:build e2e && long && linux

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/fleet"
	"quorate.dev/quorate/internal/core/plan"
)

func TestABadEditOfEveryClusterStopsAtTheBudget(t *testing.T) {
	first := newNamespace(t)
	var all []*cluster
	for i := range fleet.DefaultLimits.Failures + 2 {
		all = append(all, first.named(fmt.Sprint("c", i)))
		all[i].apply("replicas: 3")
	}
	for _, c := range all {
		c.awaitReady()
	}
	for _, c := range all {
		c.patch("etcd: {flags: {log-level: loud}}")
	}
	atTheBudget := func() error {
		down, waiting := 0, 0
		for _, c := range all {
			s := c.status()
			if ready := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady); s.ReadyReplicas < 3 {
				down++
			} else if ready.Status == metav1.ConditionFalse && ready.Reason == string(plan.ReasonQueued) {
				waiting++
			}
		}
		if down != fleet.DefaultLimits.Failures || waiting != 2 {
			return fmt.Errorf("%d clusters have lost a member, and %d wait", down, waiting)
		}
		return nil
	}
	eventually(t, "the budget to be spent", atTheBudget)
	eventually(t, "a waiting cluster to say why", func() error {
		if text := first.kubectl("get", "etcdclusters", "-o", "wide"); !strings.Contains(text, "--max-failed-rollouts") {
			return errors.New(text)
		}
		return nil
	})

	run(t, "kubectl", "rollout", "restart", "deployment/quorate-operator", "--namespace", operatorNamespace)
	must(t, awaitOperator())
	eventually(t, "the new operator to find the same", atTheBudget)
	holds(t, 20*time.Second, atTheBudget)

	for _, c := range all {
		c.apply("replicas: 3, restartedAt: mended")
		c.patch("etcd: {flags: null}")
	}
	for _, c := range all {
		c.awaitReady()
	}
}
