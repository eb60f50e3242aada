//go:build e2e && long && linux

package e2e

import (
	"fmt"
	"testing"
	"time"
)

func (c *cluster) setQuota(hard string) {
	c.t.Helper()
	_, err := c.tryApply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {" + hard + "}}}")
	must(c.t, err)
	eventually(c.t, "the quota to be counted", func() error {
		if wanted, counted := c.kubectl("get", "quota/quota", "-o", "jsonpath={.spec.hard}"), c.kubectl("get", "quota/quota", "-o", "jsonpath={.status.hard}"); wanted != counted {
			return fmt.Errorf("it is %s", counted)
		}
		return nil
	})
}

func TestNoMemberIsStoppedForAPodThatCannotBeMade(t *testing.T) {
	t.Parallel()
	const (
		one      = "replicas: 1, resources: {requests: {cpu: 100m, memory: 128Mi}}"
		hardened = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}"
	)
	c := newCluster(t, one)
	before := c.status()
	untouched := meanwhile(t, c.samePods(before.Members...))
	for pod, says := range map[string]string{
		"serviceAccountName: none":                                                     `serviceaccount "none" not found`,
		"priorityClassName: none":                                                      "no PriorityClass with name none",
		"volumes: [{name: host, hostPath: {path: /}}]":                                 "violates PodSecurity",
		"containers: [{name: etcd, envFrom: [{secretRef: {name: x}}]}]":                "needs the Secret x, which does not exist",
		"containers: [{name: side, image: registry.invalid/side:1, " + hardened + "}]": "registry.invalid/side:1 cannot be pulled",
	} {
		c.apply(one + ", podTemplate: {spec: {" + pod + "}}")
		c.awaitStall(says)
	}
	c.apply(one)
	c.awaitReady()

	c.setQuota("pods: 1, requests.memory: 128Mi")
	c.apply("replicas: 1, resources: {requests: {cpu: 100m, memory: 256Mi}}")
	c.awaitStall("exceeded quota")
	c.apply(one)
	c.setQuota("pods: 1, limits.memory: 1Gi")
	c.restart()
	c.awaitStall("must specify limits.memory")
	untouched()

	c.setQuota("pods: 1, requests.memory: 128Mi") // There is room only once the old pod has gone.
	restarted := c.awaitRestarted(before)
	_, err := execute(c.document(one), "kubectl", "replace", "--namespace", c.Namespace, "--filename", "-")
	must(t, err)
	c.awaitReady()
	c.expectRestarted(restarted)
}

func TestASidecarWhoseImageIsThereIsRolledOut(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "replicas: 1")
	before := c.status()
	c.apply("replicas: 1, podTemplate: {spec: {initContainers: [{name: first, image: " + *image + ", command: [/quorate-agent, version], " +
		"securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}")
	c.awaitRestarted(before)
}

func TestARefusedPodComesBackPromptlyAndIsNotReplaced(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "healing: {after: 30s}")
	down := followers(c.status())[0]
	c.setQuota("pods: 2")
	c.kubectl("delete", "pod", down.Name+"-0")
	c.awaitStall("exceeded quota")
	time.Sleep(45 * time.Second) // The controller's back-off grows meanwhile, and healing.after passes.
	c.setQuota("limits.cpu: 9")
	c.awaitStall("must specify limits.cpu")
	c.kubectl("delete", "quota/quota")
	freed := time.Now()
	s := c.awaitReady()
	if t.Logf("ready %s after the quota went", time.Since(freed)); memberNamed(s, down.Name).ID != down.ID {
		t.Errorf("%s was replaced: %+v", down.Name, s)
	}
}
