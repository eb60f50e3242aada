//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"quorate.dev/quorate/internal/core/member"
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

func TestLongScalingKeepsEveryKey(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "replicas: 1, shareNodes: true") // The lab has four nodes.
	kept := c.remember()
	flow := c.traffic()
	c.scale(3)
	flow.expectIntact()

	flow = c.traffic()
	for _, step := range []struct{ replicas, budget int }{{5, 3}, {3, 2}} {
		s := c.scale(step.replicas)
		if budget := get[policyv1.PodDisruptionBudget](c, c.Policy()).Spec.MinAvailable.IntValue(); budget != step.budget || len(s.FatalZones) > 0 {
			t.Errorf("%d members have a budget of %d and the fatal zones %v", step.replicas, budget, s.FatalZones)
		}
	}
	flow.expectClean()

	flow = c.traffic()
	c.scale(1)
	flow.expectIntact()
	c.scale(0)
	contains(t, c.kubectl("get", "pods"), "No resources found")
	c.scale(3)
	kept()
}

func TestLabAWipedDiskHealsAndTwoStall(t *testing.T) {
	c := newCluster(t, "")
	before, kept := c.status(), c.remember()
	flow := c.traffic()
	c.wipe(before.Leader)
	healed := c.awaitNewID(leader(before))
	flow.expectIntact()
	kept()

	survivor := healed.Members[2].Name
	resume := c.pause()
	c.wipe(healed.Members[0].Name)
	c.wipe(healed.Members[1].Name)
	c.awaitState(healed.Members[0].Name, member.Waiting)
	c.awaitState(healed.Members[1].Name, member.Waiting)
	resume()
	c.awaitStall("2 of 3 voters have lost their data")
	c.await("the survivor to give up leading", func(s status) bool { return s.Leader == "" })
	holds(t, 2*time.Second, func() error {
		_, err := os.Stat(filepath.Join(c.dataDir(survivor), "etcd", "member", "snap", "db"))
		if s := c.status(); s.ClusterID != before.ClusterID || s.Leader != "" {
			err = errors.Join(err, fmt.Errorf("the status is %+v", s))
		}
		return err
	})
}

// pause lets a test bring about two faults that the operator sees as one.
func (c *cluster) pause() (resume func()) {
	c.t.Helper()
	c.patch("paused: true")
	c.await("the pause", func(status) bool { return true })
	return func() { c.patch("paused: false") }
}

func TestLongALostVolumeHeals(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before, kept := c.status(), c.remember()
	flow := c.traffic()
	c.wipe("main-0")
	healed := c.awaitNewID(before.Members[0])

	lost := followers(healed)[1]
	c.kubectl("delete", "pvc/"+lost.Name, "pod/"+lost.Name+"-0", "--wait=false")
	c.awaitNewID(lost)
	flow.expectIntact()
	kept()
}

func TestLongAMemberOnADeadNodeIsReplacedAndItsReturnDoesNoHarm(t *testing.T) {
	c := newCluster(t, "healing: {after: 10s}")
	before, kept := c.status(), c.remember()
	lost := followers(before)[0]
	powerOn := breakNode(t, lost.Node, theLab.PowerOff, theLab.PowerOn)
	healed := c.awaitNewID(lost)
	if healed.FaultTolerance != 1 || memberNamed(healed, lost.Name).Name != "" {
		t.Errorf("after losing %s: %+v", lost.Name, healed)
	}
	flow := c.traffic()
	powerOn()
	c.kubectl("wait", "--for=delete", "pod/"+lost.Name+"-0", "--timeout="+patience.String())
	flow.expectClean()
	c.expectRestarted(healed)
	get[corev1.PersistentVolumeClaim](c, lost.Name)
	kept()
}
