//go:build e2e && linux

package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/lab"
)

func (c *cluster) expectClaims(s status, class, size string) {
	c.t.Helper()
	for _, m := range s.Members {
		claim := get[corev1.PersistentVolumeClaim](c, m.Name)
		if has := claim.Status.Capacity.Storage().String(); *claim.Spec.StorageClassName != class || has != size {
			c.t.Errorf("%s has %s of %s, want %s of %s", m.Name, has, *claim.Spec.StorageClassName, size, class)
		}
	}
}

// watchTolerance fails the test at any status in which no member can fail. It misses none.
func (c *cluster) watchTolerance() (stop func()) {
	c.t.Helper()
	changes, err := kube.Watch(c.t.Context(), &v1alpha1.EtcdClusterList{}, client.InNamespace(c.Namespace))
	must(c.t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for change := range changes.ResultChan() {
			if document, ok := change.Object.(*v1alpha1.EtcdCluster); ok && document.Status.FaultTolerance < 1 {
				c.t.Errorf("no failure is tolerated: %+v", document.Status)
				return
			}
		}
	}()
	stop = func() {
		changes.Stop()
		<-done
	}
	c.t.Cleanup(stop)
	return stop
}

func TestLongVolumesGrowInPlaceAndDoNotShrinkBelowTheData(t *testing.T) {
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

func TestLongAStorageChangeRollsOntoNewVolumes(t *testing.T) {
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
