//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
)

const missingImage = "image: {etcd: registry.invalid/etcd:none}"

func TestAnywhereASpecChangeFailsNoRequest(t *testing.T) {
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

func TestAnywhereDeletingEveryPodFailsNoRequest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before := c.status()
	flow := c.trafficFromPod()
	c.kubectl("delete", "pods", "--selector="+before.Selector, "--wait=false")
	c.awaitRestarted(before)
	flow.expectClean()
}

func TestAnywhereAMissingImageStopsNoMemberAndABadFlagOnlyOne(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before := c.status()
	flow := c.trafficFromPod()
	untouched := meanwhile(t, c.samePods(before.Members...))
	c.apply(missingImage)
	c.awaitStall("registry.invalid/etcd:none cannot be pulled")
	c.apply("image: {etcd: " + c.pod(before.Leader).Spec.InitContainers[0].Image + "}") // It exists, and has no etcd.
	c.awaitStall("does not run")
	c.apply("")
	c.awaitReady()
	c.kubectl("wait", "--for=delete", "pods", "--selector=quorate.dev/trial", "--timeout="+patience.String())
	untouched()

	c.apply("etcd: {flags: {no-such-flag: 1}}")
	stalled := c.awaitStall("no-such-flag")
	broken := stalled.Members[slices.IndexFunc(stalled.Members, func(m memberStatus) bool { return m.State != string(member.Serving) })]
	c.apply("")
	c.awaitReady()
	flow.expectClean()
	c.expectRestarted(before, broken.Name)
	contains(t, c.kubectl("events", "--for=etcd/main", "--types=Warning"), "ImageUnusable", broken.Name+" cannot start")
}

func TestLabAnUpdateTakesACutOffMemberAndNoOther(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	sick, other := followers(before)[0], followers(before)[1]
	heal := breakNode(t, sick.Node, theLab.CutPeers, theLab.Heal)
	c.awaitState(sick.Name, member.Isolated)
	c.awaitEndpoints(c.Client(), 2)
	flow := c.traffic()
	untouched := meanwhile(t, c.samePods(leader(before), other))

	c.apply("etcd: {quota: 3Gi}")
	c.await(sick.Name+" to bootstrap on the new spec", func(s status) bool {
		m := memberNamed(s, sick.Name)
		return m.UpToDate && m.State == string(member.Bootstrapping)
	})
	c.awaitCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, sick.Name)
	c.awaitEndpoints(sick.Name, 1)
	holds(t, 3*time.Second, func() error {
		if podIsReady(c.pod(sick.Name)) {
			return errors.New("a bootstrapping member is ready")
		}
		return nil
	})

	c.apply(missingImage)
	c.awaitStall(sick.Name + " cannot start")
	c.apply("")
	heal()
	c.awaitReady()
	untouched()
	flow.expectClean()
	c.expectRestarted(before, sick.Name)
}

func TestLabDrainingANodeFailsNoRequestEvenInARollout(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	flow := c.traffic()
	oneDown := meanwhile(t, atMostOneDown(t.Context(), before.Members))
	uncordon := drainNode(t, leader(before).Node)
	uncordon()
	before = c.await("the drained leader to be back", func(s status) bool { return isReady(s) && len(restarted(before, s)) == 1 })

	// The rollout begins with a follower, and the drain wants the leader.
	c.restart()
	uncordon = drainNode(t, leader(before).Node)
	uncordon()
	c.awaitRestarted(before)
	oneDown()
	flow.expectClean()
}
