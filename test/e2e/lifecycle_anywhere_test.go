//go:build e2e && anywhere && linux

package e2e

import (
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"quorate.dev/quorate/internal/core/member"
)

func TestFourLinesMakeAClusterWhoseDataOutlivesIt(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	c.kubectl("apply", "-f", examples+"minimal.yaml")
	c.kubectl("wait", "--for=condition=Ready", "etcd/main", "--timeout="+patience.String())
	s := c.status()
	contains(t, strings.Join(strings.Fields(c.kubectl("get", "etcd")), " "), "READY REASON HEALTHY LEADER TOLERATES VERSION BACKUP AGE", "main True Settled 3 "+s.Leader+" 1 3.7.4")
	if budget := get[policyv1.PodDisruptionBudget](c, c.Policy()).Spec; budget.MinAvailable.String() != "2" || s.NodeTolerance != 1 {
		t.Errorf("the budget keeps %s members, and %d nodes can fail; want 2 and 1", budget.MinAvailable, s.NodeTolerance)
	}
	contains(t, c.kubectl("get", "--raw", "/apis/quorate.dev/v1alpha1/namespaces/"+c.Namespace+"/etcdclusters/main/scale"), `"replicas":3,"selector":"quorate.dev/cluster=main"`)

	c.kubectl("apply", "-f", examples+"client.yaml")
	c.kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "pod/etcd-client", "--timeout="+patience.String())
	contains(t, c.etcdctl("get", "greeting"), "hello")

	output, _ := c.tryApply(c.document("adopt: {endpoints: ['http://old:2379']}"))
	contains(t, output, "spec.adopt", "only a new cluster can adopt another")

	kept := c.remember()
	began := time.Now()
	c.kubectl("delete", "etcd/main", "--cascade=foreground")
	c.kubectl("wait", "--for=delete", "pods", "--selector=quorate.dev/cluster=main", "--timeout="+patience.String())
	t.Logf("the cluster stopped in %s", time.Since(began))
	c.kubectl("apply", "-f", examples+"minimal.yaml")
	c.awaitReady()
	kept()

	began = time.Now()
	c.kubectl("delete", "namespace", c.Namespace, "--timeout="+(member.MinGracePeriod/4).String())
	t.Logf("the namespace went in %s", time.Since(began))
}
