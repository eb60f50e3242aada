//go:build e2e && long && linux

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// freezeEndpoints makes every sync of the EndpointSlice controller in the namespace fail, so that it backs off as it
// does after outages of the API server.
func (c *cluster) freezeEndpoints() (thaw func()) {
	c.t.Helper()
	_, err := c.tryApply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [discovery.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [endpointslices]}]},
  validations: [{expression: "false"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {
  policyName: %[1]s, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}}}}`, c.Namespace))
	must(c.t, err)
	awaitFrozen := func(want bool) {
		eventually(c.t, "the policy to be taken up", func() error {
			if _, err := c.try("kubectl", "annotate", "endpointslices", "--all", "--dry-run=server", "tried=yes"); (err != nil) != want {
				return fmt.Errorf("a change gives the error %v", err) //nolint:errorlint // It may be nil.
			}
			return nil
		})
	}
	remove := func() {
		c.kubectl("delete", "validatingadmissionpolicybindings,validatingadmissionpolicies", c.Namespace, "--ignore-not-found")
	}
	c.t.Cleanup(remove)
	awaitFrozen(true)
	return func() { remove(); awaitFrozen(false) }
}

func TestAServiceThatKubernetesLeavesOutOfDateIsNamedAndMended(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before := c.status()
	moved, other := followers(before)[0], followers(before)[1]
	untouched := meanwhile(t, c.samePods(leader(before), other))
	thaw := c.freezeEndpoints()

	c.kubectl("delete", "pod", moved.Name+"-0")
	c.awaitWait("ServiceOutOfDate")
	c.restart()
	c.awaitStall("ServiceOutOfDate")
	untouched()

	// The controller would try again by itself in the end, so the operator's part is looked for too.
	prodded := func() string { return get[corev1.Service](c, moved.Name).Annotations["quorate.dev/retried"] }
	if prodded() == "" {
		t.Error("the Service has not been changed, so the controller goes on backing off")
	}
	thaw()
	c.awaitRestarted(before)
	last := prodded()
	holds(t, 15*time.Second, func() error {
		if prodded() != last || !isReady(c.status()) {
			return errors.New("a Service that is right is taken for one that is out of date")
		}
		return nil
	})
}
