//go:build e2e && linux

package e2e

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// awaitMemory waits until the kubelet has given the member's container a memory limit.
func (c *cluster) awaitMemory(name, limit string) {
	c.t.Helper()
	eventually(c.t, name+" to have "+limit, func() error {
		var pod corev1.Pod
		if err := c.read(name+"-0", &pod); err != nil {
			return err
		}
		if statuses := pod.Status.ContainerStatuses; len(statuses) == 0 || statuses[0].Resources == nil || statuses[0].Resources.Limits.Memory().String() != limit {
			return fmt.Errorf("its status is %+v", statuses)
		}
		return nil
	})
}
