//go:build e2e && linux

package e2e

import (
	"fmt"
)

func (c *cluster) scale(replicas int) status {
	c.t.Helper()
	c.kubectl("scale", "etcd/"+c.Cluster, fmt.Sprint("--replicas=", replicas))
	s := c.awaitReady()
	if int(s.ReadyReplicas) != replicas {
		c.t.Fatalf("scaled to %d: %+v", replicas, s)
	}
	return s
}

// awaitNewID waits until the cluster is Ready without a member ID that it had.
func (c *cluster) awaitNewID(old memberStatus) status {
	c.t.Helper()
	return c.await(old.Name+" to be replaced", func(s status) bool { return isReady(s) && memberNamed(s, old.Name).ID != old.ID })
}

// pause lets a test bring about two faults that the operator sees as one.
func (c *cluster) pause() (resume func()) {
	c.t.Helper()
	c.patch("paused: true")
	c.await("the pause", func(status) bool { return true })
	return func() { c.patch("paused: false") }
}
