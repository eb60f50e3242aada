//go:build e2e && anywhere && !ci && linux

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestDataGoesWithTheClusterIfTheSpecSaysSo(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "replicas: 1")
	c.patch("storage: {whenDeleted: Delete}")
	first := c.awaitReady()
	claim, authority := get[corev1.PersistentVolumeClaim](c, "main-0"), get[corev1.Secret](c, c.Authority())
	c.kubectl("delete", "etcd/main")
	c.apply("replicas: 1")
	second := c.awaitReady()
	if first.ClusterID == second.ClusterID || get[corev1.Secret](c, c.Authority()).UID == authority.UID ||
		get[corev1.PersistentVolumeClaim](c, second.Leader).UID == claim.UID {
		t.Errorf("the cluster %s took up something of the deleted %s", second.ClusterID, first.ClusterID)
	}
}
