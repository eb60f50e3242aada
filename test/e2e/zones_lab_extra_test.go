//go:build e2e && lab && !ci && linux

package e2e

import (
	"testing"
	"time"
)

func TestClientsOfAPartitionedMemberMove(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	alone := followers(before)[0]
	etcd := c.dialMember(alone)
	heal := breakNode(t, alone.Node, theLab.Partition, theLab.Heal)
	took := timeToWrite(t, etcd, time.Now())
	if t.Logf("the client moved after %s", took); took > 5*time.Second {
		t.Errorf("the client took %s to move, want at most 5s", took)
	}
	heal()
	c.awaitEndpoints(c.Client(), 3)
	c.awaitReady()
	c.expectRestarted(before)
}
