//go:build e2e && linux

package e2e

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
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
