//go:build e2e && long && linux

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

func TestScalingKeepsEveryKey(t *testing.T) {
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

func TestALostVolumeHeals(t *testing.T) {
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

func TestAMemberOnADeadNodeIsReplacedAndItsReturnDoesNoHarm(t *testing.T) {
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
