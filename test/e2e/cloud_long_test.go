//go:build e2e && long && linux

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/lab"
)

func (c *cluster) neverStalls() func() error {
	return func() error {
		var document v1alpha1.EtcdCluster
		if c.read(c.Cluster, &document) == nil && meta.IsStatusConditionTrue(document.Status.Conditions, v1alpha1.ConditionStalled) {
			return fmt.Errorf("it stalls: %+v", document.Status.Conditions)
		}
		return nil
	}
}

func TestANodeThatComesLateCostsNoVoterAndFailsNoWait(t *testing.T) {
	const late = 90 * time.Second
	bringIn := breakNode(t, "n4", theLab.Remove, theLab.PowerOn)
	c, first := newCluster(t, ""), newNamespace(t)
	before, kept, flow, tolerant := c.status(), c.remember(), c.traffic(), c.watchTolerance()
	old := followers(before)[0]
	needsTheLateNode := first.file("podTemplate: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"{nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [n1]}]}]}}}}}")
	waits := make(chan error, 2)
	go func() { _, err := first.try("quorate", "apply", "-f", needsTheLateNode, "--wait"); waits <- err }()
	go func() { _, err := c.try("quorate", "member", "replace", old.Name, "--wait"); waits <- err }()
	c.awaitWait("AwaitingRoom")
	untouched := c.samePods(before.Members...)
	holds(t, late, func() error { return errors.Join(untouched(), c.neverStalls()(), first.neverStalls()()) })
	bringIn()
	must(t, errors.Join(<-waits, <-waits))
	c.awaitNewID(old)
	tolerant()
	flow.expectClean()
	kept()
}

func TestWithNoSpareNodeAMemberLeavesFirstOnlyIfAsked(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "podTemplate: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
		"{nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [n4]}]}]}}}}}")
	old := followers(c.status())[0]
	c.quorate("member", "replace", old.Name)
	if s := c.awaitWait("With spec.leaveFirst"); s.ReadyReplicas != 3 {
		t.Errorf("the status is %+v", s)
	}
	c.patch("leaveFirst: true")
	c.awaitNewID(old)
}

func TestAVolumeThatNeverAttachesIsMadeOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "healing: {after: 10s}")
	before := c.status()
	c.patch("storage: {className: " + lab.ClassUnattachable + "}")
	c.awaitWait("MountVolume")
	holds(t, 40*time.Second, func() error {
		if claims := strings.Fields(c.kubectl("get", "pvc", "-o", "name")); len(claims) != 4 {
			return fmt.Errorf("the claims are %v", claims)
		}
		return nil
	})
	c.patch("storage: {className: " + lab.ClassLocal + "}")
	c.awaitReady()
	c.expectRestarted(before)
}

func TestAClassThatBindsAtOnceInAnotherZoneIsNamed(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	c.apply("replicas: 1, placement: {zones: [z2]}, storage: {className: " + lab.ClassImmediate + "}")
	c.awaitStall("WaitForFirstConsumer")
	c.patch("storage: {className: " + lab.ClassLocal + "}")
	c.awaitReady()
}

// Velero restores objects with no UID, owner or status, and claims onto the volumes that they had.
func TestANamespaceThatIsMadeAgainOnItsVolumesServesItsOldClients(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "auth: {users: [{name: shop, permissions: [{prefix: /shop/}]}]}")
	c.restart() // So that the generation goes back.
	before, kept := c.awaitReady(), c.remember()
	shop, err := c.dialAs("shop")
	must(t, err)
	saved := c.save("persistentvolumeclaims", "secrets", "configmaps", "pods", "services", "etcdclusters", "poddisruptionbudgets", "statefulsets")
	var volumes []string
	for _, m := range before.Members {
		volume := "pv/" + get[corev1.PersistentVolumeClaim](c, m.Name).Spec.VolumeName
		c.kubectl("patch", volume, "-p", `{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}`)
		volumes = append(volumes, volume)
	}
	c.kubectl("delete", "namespace", c.Namespace, "--timeout="+patience.String())
	for _, volume := range volumes {
		// The name stays, or the claim of another test could take the volume.
		c.kubectl("patch", volume, "-p", `{"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}`)
	}
	c.kubectl("create", "namespace", c.Namespace)
	c.kubectl("wait", "--for=create", "serviceaccount/default")
	calm := meanwhile(t, c.neverStalls())
	c.makeAgain(saved)
	after := c.awaitReady()
	calm()
	for _, m := range before.Members {
		if now := memberNamed(after, m.Name); now.ID != m.ID || now.SetAsideBytes > 0 {
			t.Errorf("%s was %s, and is %+v", m.Name, m.ID, now)
		}
	}
	kept()
	eventually(t, "the old client", func() error { return put(shop, "/shop/key", "") })
	c.restart()
	c.awaitRestarted(after)
}
