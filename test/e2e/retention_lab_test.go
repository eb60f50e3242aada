//go:build e2e && lab && linux

package e2e

import (
	"strings"
	"testing"
)

func TestRetainHoldsWhilePausedInvalidOrUnseen(t *testing.T) {
	c := newCluster(t, "replicas: 1, storage: {whenDeleted: Delete}")
	kept := c.remember()
	const data = "pvc/main-0 secret/main-ca configmap/main-ledger"
	show := func(path string) string {
		return c.kubectl(append([]string{"get", "-o", "jsonpath={.items[*].metadata." + path + "}"}, strings.Fields(data)...)...)
	}
	for _, held := range []string{"paused: true", "podTemplate: {spec: {noSuchField: 1}}"} {
		c.apply("replicas: 1, storage: {whenDeleted: Delete}")
		c.await("owners", func(s status) bool { return s.DeletesData && show("ownerReferences[*].name") == "main main main" })
		c.apply("replicas: 1, " + held)
		c.await("Retain to take effect", func(s status) bool { return !s.DeletesData })
		if owners := show("ownerReferences"); owners != "" {
			t.Errorf("with %s the owners are %s", held, owners)
		}
	}
	if options := show(`annotations.argocd\.argoproj\.io/sync-options`); strings.Count(options, "Prune=false") != 3 {
		t.Errorf("Argo CD could prune some of %s: %q", data, options)
	}

	c.apply("replicas: 1, storage: {whenDeleted: Delete}")
	c.await("owners", func(s status) bool { return isReady(s) && s.DeletesData })
	start := stopOperator(t)
	c.apply("replicas: 1")
	output, _ := c.try("kubectl", "delete", "etcd/main")
	contains(t, output, "Retain has not taken effect")
	c.kubectl("delete", "etcd/main", "--cascade=orphan", "--dry-run=server")
	output, _ = c.try("quorate", "status", "-A")
	contains(t, output, "unknown", "?/1", "the operator is not running")
	start()
	c.await("Retain to take effect", func(s status) bool { return !s.DeletesData })
	c.kubectl("delete", "etcd/main", "--cascade=foreground")
	c.apply("replicas: 1")
	c.awaitReady()
	kept()
}

func TestATenantWhoCannotReadTheLeaseGetsTheStatusAndAWarning(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "replicas: 1")
	c.kubectl("create", "rolebinding", "tenant", "--clusterrole=view", "--user=tenant")
	eventually(t, "the tenant's rights", func() error {
		_, err := c.try("kubectl", "get", "etcd", "--as=tenant")
		return err
	})
	contains(t, c.quorate("status", "--as=tenant"), "main is healthy", "leaseReaders")
}
