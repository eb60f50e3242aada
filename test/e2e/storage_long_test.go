//go:build e2e && long && linux

package e2e

import (
	"fmt"
	"testing"

	"quorate.dev/quorate/test/lab"
)

func TestVolumesGrowInPlaceAndDoNotShrinkBelowTheData(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "storage: {size: 1Gi}")
	before := c.status()
	c.apply("storage: {size: 2Gi}")
	c.expectClaims(c.awaitReady(), lab.ClassLocal, "2Gi")

	const tooSmall = "storage: {size: 100Mi}"
	output, err := c.try("quorate", "apply", "-f", c.file(tooSmall))
	if contains(t, output, "spec.storage.size is 100Mi, and a member needs"); err == nil {
		t.Error("quorate apply took a size that the data does not fit")
	}
	c.apply(tooSmall)
	c.expectClaims(c.awaitStall("StorageTooSmall"), lab.ClassLocal, "2Gi")
	c.apply("storage: {size: 2Gi}")
	c.awaitReady()
	c.expectRestarted(before)
}

func TestAStorageChangeRollsOntoNewVolumes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "storage: {size: 1Gi}")
	kept, flow, tolerant := c.remember(), c.traffic(), c.watchTolerance()
	// The second change is one that this class cannot make in place.
	for _, size := range []string{"1Gi", "2Gi"} {
		c.apply(fmt.Sprintf("storage: {className: %s, size: %s}", lab.ClassFixed, size))
		s := c.awaitReady()
		if c.expectClaims(s, lab.ClassFixed, size); len(s.FatalZones) > 0 {
			t.Errorf("the members no longer span three zones: %+v", s.Members)
		}
	}
	tolerant()
	flow.expectClean()
	kept()
	contains(t, c.kubectl("get", "pvc", "--selector=quorate.dev/set-aside"), "main-0", "main-5")
}
