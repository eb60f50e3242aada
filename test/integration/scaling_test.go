//go:build long || ci

package integration

import (
	"fmt"
	"testing"

	"quorate.dev/quorate/test/local"
)

func TestScalingKeepsEveryKey(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	before, check := c.Status(), c.Seed()
	c.Apply("replicas: 3")
	traffic := c.Load()
	for _, replicas := range []int{5, 3} {
		c.Run("apply", "-f", c.File(fmt.Sprint("replicas: ", replicas)))
		follow(c, traffic, func(s local.Status) bool { return len(s.Members) == replicas })
	}
	traffic.MustBeClean()
	c.Apply("replicas: 1")
	check()
	local.Says(t, c.Apply("replicas: 0"), "stopped")
	if stopped := c.Status(); stopped.Members[0].EtcdPID != 0 {
		t.Errorf("etcd still runs: %+v", stopped.Members)
	}
	c.Apply("replicas: 3")
	if after := c.Status(); after.ClusterID != before.ClusterID || after.Replicas != 3 {
		t.Errorf("it ends as %+v", after)
	}
	check()
}
