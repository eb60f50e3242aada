//go:build e2e && long && linux

package e2e

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
)

func TestAZoneMoveFailsNoRequest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "placement: {zones: [z1, z2], majorityZone: z1}")
	c.awaitCondition(v1alpha1.ConditionZoneResilient, metav1.ConditionFalse, "losing zone z1 costs quorum, and with two zones one is always fatal; add a third zone")
	if zones := zonesOf(c.status()); zones != "z1 z1 z2" {
		t.Errorf("the members are in %s", zones)
	}
	const threeZones = "placement: {zones: [z1, z2, z3], leaderZone: z3}"
	contains(t, c.plugin("plan", "-f", c.file(threeZones)), "survives the loss of any one zone")

	kept, flow, tolerant := c.remember(), c.traffic(), c.watchTolerance()
	c.apply(threeZones)
	s := c.await("the leader to be in z3", func(s status) bool { return isReady(s) && leader(s).Zone == "z3" })
	tolerant()
	flow.expectClean()
	if zones := zonesOf(s); zones != "z1 z2 z3" {
		t.Errorf("the members are in %s", zones)
	}
	c.awaitCondition(v1alpha1.ConditionZoneResilient, metav1.ConditionTrue, "SurvivesAnyZone")
	kept()
}

func TestWritesGoOnAfterAZoneLosesPower(t *testing.T) {
	c := newCluster(t, "")
	before, kept := c.status(), c.remember()
	etcd := c.dialMember(followers(before)[0])
	firstTerm := term(t, etcd)
	flow := startTraffic(t, etcd, load.Options{Writers: 2, Pause: steadyLoad.Pause})
	var powerOn []func()
	for _, node := range theLab.Nodes() {
		if node.Zone == leader(before).Zone {
			powerOn = append(powerOn, breakNode(t, node.Name, theLab.PowerOff, theLab.PowerOn))
		}
	}
	took := timeToWrite(t, etcd, time.Now())
	// A split vote takes a second term.
	elections := term(t, etcd) - firstTerm
	if t.Logf("writes went on after %s and %d elections", took, elections); elections > 2 || took > 5*time.Second {
		t.Errorf("writes went on only after %s and %d elections", took, elections)
	}
	c.awaitCondition(v1alpha1.ConditionZoneResilient, metav1.ConditionFalse, "costs quorum")
	flow.expectIntact()
	for _, undo := range powerOn {
		undo()
	}
	c.awaitReady()
	c.expectRestarted(before, before.Leader)
	kept()
}
