//go:build e2e && anywhere && !ci && linux

package e2e

import (
	"slices"
	"testing"

	"quorate.dev/quorate/internal/core/member"
)

func TestAMissingImageStopsNoMemberAndABadFlagOnlyOne(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before := c.status()
	flow := c.trafficFromPod()
	untouched := meanwhile(t, c.samePods(before.Members...))
	c.apply(missingImage)
	c.awaitStall("registry.invalid/etcd:none cannot be pulled")
	c.apply("image: {etcd: " + c.pod(before.Leader).Spec.InitContainers[0].Image + "}") // It exists, and has no etcd.
	c.awaitStall("does not run")
	c.apply("etcd: {flags: {ETCD_SNAPSHOT_CUONT: 1}}")
	c.awaitStall("did you mean snapshot-count?")
	c.apply("")
	c.awaitReady()
	c.kubectl("wait", "--for=delete", "pods", "--selector=quorate.dev/trial", "--timeout="+patience.String())
	untouched()

	c.apply("etcd: {flags: {snapshot-count: many}}")
	stalled := c.awaitStall("snapshot-count")
	broken := stalled.Members[slices.IndexFunc(stalled.Members, func(m memberStatus) bool { return m.State != string(member.Serving) })]
	c.apply("")
	c.awaitReady()
	flow.expectClean()
	c.expectRestarted(before, broken.Name)
	contains(t, c.kubectl("events", "--for=etcd/main", "--types=Warning"), "ImageUnusable", broken.Name+" cannot start")
}
