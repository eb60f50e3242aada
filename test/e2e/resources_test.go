//go:build e2e && linux

package e2e

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// awaitMemory waits until the kubelet has given the member's container a memory limit.
func (c *cluster) awaitMemory(name, limit string) {
	c.t.Helper()
	eventually(c.t, name+" to have "+limit, func() error {
		var pod corev1.Pod
		if err := c.read(name+"-0", &pod); err != nil {
			return err
		}
		if statuses := pod.Status.ContainerStatuses; len(statuses) == 0 || statuses[0].Resources == nil || statuses[0].Resources.Limits.Memory().String() != limit {
			return fmt.Errorf("its status is %+v", statuses)
		}
		return nil
	})
}

func TestAnywhereResourcesChangeInPlaceAndAnAutoscalersStand(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 512Mi}}")
	before := c.status()
	untouched := meanwhile(t, c.samePods(before.Members...))
	c.patch("resources: {limits: {memory: 640Mi}}")
	for _, m := range before.Members {
		c.awaitMemory(m.Name, "640Mi")
	}
	c.awaitReady()

	c.kubectl("set", "resources", "statefulset/"+before.Leader, "--containers=etcd", "--limits=memory=768Mi")
	c.awaitMemory(before.Leader, "768Mi")
	c.patch("healing: {after: 1h}")
	c.awaitReady()
	untouched()
	c.expectRestarted(before)
	if kept := get[appsv1.StatefulSet](c, before.Leader).Spec.Template.Spec.Containers[0].Resources.Limits.Memory(); kept.String() != "768Mi" {
		t.Errorf("the autoscaler's limit became %s", kept)
	}
}

func TestLongAnAutoscalersChangeOfClassIsRolledOutInOrder(t *testing.T) {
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
