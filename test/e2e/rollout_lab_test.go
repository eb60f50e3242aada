//go:build e2e && lab && linux

package e2e

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
)

func TestAnUpdateTakesACutOffMemberAndNoOther(t *testing.T) {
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

func TestDrainingANodeFailsNoRequestEvenInARollout(t *testing.T) {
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
