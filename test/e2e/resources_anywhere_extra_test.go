//go:build e2e && anywhere && !ci && linux

package e2e

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func TestResourcesChangeInPlaceAndAnAutoscalersStand(t *testing.T) {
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
