//go:build e2e && linux

package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
)

func zonesOf(s status) string {
	var zones []string
	for _, m := range s.Members {
		zones = append(zones, m.Zone)
	}
	slices.Sort(zones)
	return strings.Join(zones, " ")
}

func TestLongAZoneMoveFailsNoRequest(t *testing.T) {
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

// timeToWrite is how long a client that retries takes to have a write acknowledged.
func timeToWrite(t testing.TB, etcd *clientv3.Client, since time.Time) time.Duration {
	t.Helper()
	eventually(t, "a write", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 250*time.Millisecond)
		defer cancel()
		_, err := etcd.Put(ctx, "again", "")
		return err
	})
	return time.Since(since)
}

func term(t testing.TB, etcd *clientv3.Client) uint64 {
	t.Helper()
	answer, err := etcd.Put(t.Context(), "term", "")
	must(t, err)
	return answer.Header.RaftTerm
}

// dialMember returns a client of the Service whose one connection has landed on the given member.
func (c *cluster) dialMember(m memberStatus) *clientv3.Client {
	c.t.Helper()
	for range 100 {
		etcd := c.dial()
		answer, err := etcd.Get(c.t.Context(), "who")
		must(c.t, err)
		if member.ID(answer.Header.MemberId).String() == m.ID {
			return etcd
		}
	}
	c.t.Fatalf("the Service sends no connection to %s", m.Name)
	return nil
}

func TestLabClientsOfAPartitionedMemberMove(t *testing.T) {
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

func TestLongWritesGoOnAfterAZoneLosesPower(t *testing.T) {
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
