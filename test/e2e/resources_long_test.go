//go:build e2e && long && linux

package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAnAutoscalersChangeOfClassIsRolledOutInOrder(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before := c.status()
	flow := c.traffic()
	oneDown := meanwhile(t, atMostOneDown(t.Context(), before.Members))
	// Kubernetes changes no pod from Burstable to Guaranteed in place.
	const guaranteed = "cpu=500m,memory=512Mi"
	c.kubectl("set", "resources", "statefulsets", "--all", "--containers=etcd", "--requests="+guaranteed, "--limits="+guaranteed)
	eventually(t, "every pod to be Guaranteed", func() error {
		for _, m := range before.Members {
			var pod corev1.Pod
			if err := c.read(m.Name+"-0", &pod); err != nil || pod.Status.QOSClass != corev1.PodQOSGuaranteed {
				return fmt.Errorf("%s is %q (%v)", m.Name, pod.Status.QOSClass, err) //nolint:errorlint // It may be nil.
			}
		}
		return nil
	})
	order := restarted(before, c.awaitRestarted(before))
	oneDown()
	flow.expectClean()
	if order[2] != before.Leader {
		t.Errorf("restarted %v, though %s led", order, before.Leader)
	}
}
