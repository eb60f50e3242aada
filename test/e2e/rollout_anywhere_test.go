//go:build e2e && anywhere && linux

package e2e

import (
	"fmt"
	"testing"
)

func TestASpecChangeFailsNoRequest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before := c.status()
	flow := c.trafficFromPod()
	c.apply("etcd: {quota: 3Gi, flags: {snapshot-count: 20000}}")
	order := restarted(before, c.awaitRestarted(before))
	flow.expectClean()
	if order[2] != before.Leader {
		t.Errorf("restarted %v, though %s led", order, before.Leader)
	}
	contains(t, c.etcdctl("endpoint", "status", "--write-out=json"), fmt.Sprint(`"dbSizeQuota":`, 3<<30))
	contains(t, c.kubectl("events", "--for=etcd/main"), "updating the follower "+order[0], "updating the follower "+order[1], "only the leader "+order[2])
}

func TestDeletingEveryPodFailsNoRequest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before := c.status()
	flow := c.trafficFromPod()
	c.kubectl("delete", "pods", "--selector="+before.Selector, "--wait=false")
	c.awaitRestarted(before)
	flow.expectClean()
}
