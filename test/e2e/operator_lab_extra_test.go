//go:build e2e && lab && !ci && linux

package e2e

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestUpgradingTheOperatorRestartsNoMember(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	next := *image + "-next"
	for _, node := range theLab.Nodes() {
		tag, err := theLab.Command(t.Context(), node.Name, "ctr", "--namespace=k8s.io", "images", "tag", "--force", *image, next)
		must(t, err)
		must(t, tag.Run())
	}
	untouched := meanwhile(t, c.samePods(before.Members...))
	must(t, installOperator("image.tag="+next[strings.LastIndex(next, ":")+1:]))
	awaitOldOperatorsGone(t)
	// Only the new operator can take up a spec that changes no member.
	c.patch("healing: {after: 1h}")
	c.awaitReady()
	untouched()
	c.expectRestarted(before)

	c.restart()
	updated := followers(before)[0].Name
	eventually(t, "the next update to bring the new agent", func() error {
		var pod corev1.Pod
		if err := c.read(updated+"-0", &pod); err != nil || pod.Spec.InitContainers[0].Image == next {
			return err
		}
		return errors.New("it has " + pod.Spec.InitContainers[0].Image)
	})
}
