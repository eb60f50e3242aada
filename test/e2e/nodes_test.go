//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/kube/manifest"
)

// breakNode brings about a fault, and returns its repair, which also runs when the test ends.
func breakNode(t testing.TB, node string, fault, repair func(context.Context, string) error) func() {
	t.Helper()
	undo := func() { must(t, repair(context.WithoutCancel(t.Context()), node)) }
	t.Cleanup(undo)
	must(t, fault(t.Context(), node))
	return undo
}

// drainNode returns once the node is empty.
func drainNode(t testing.TB, node string) (uncordon func()) {
	t.Helper()
	kubectl := func(args ...string) func(context.Context, string) error {
		return func(_ context.Context, node string) error {
			_, err := execute("", "kubectl", append(args, node)...)
			return err
		}
	}
	return breakNode(t, node, kubectl("drain", "--delete-emptydir-data", "--timeout="+patience.String()), kubectl("uncordon"))
}

// stopOperator returns once no replica runs.
func stopOperator(t testing.TB) (start func()) {
	t.Helper()
	scale := func(replicas string) {
		run(t, "kubectl", "scale", "deployment/quorate-operator", "--namespace", operatorNamespace, "--replicas", replicas)
	}
	start = func() { scale("2") }
	t.Cleanup(start)
	scale("0")
	run(t, "kubectl", "wait", "--for=delete", "pods", "--all", "--namespace", operatorNamespace, "--timeout="+patience.String())
	return start
}

// dataDir is where on this machine a member's claim keeps its files.
func (c *cluster) dataDir(name string) string {
	c.t.Helper()
	return dataDirOf(get[corev1.PersistentVolumeClaim](c, name))
}

func dataDirOf(claim *corev1.PersistentVolumeClaim) string {
	return filepath.Join(theLab.VolumePath(claim.Spec.VolumeName), manifest.DataSubdirectory)
}

// wipe empties a member's volume under its running etcd.
func (c *cluster) wipe(name string) {
	c.t.Helper()
	dir := c.dataDir(name)
	must(c.t, os.Rename(dir, dir+".gone")) // All at once, so that nothing is written into it meanwhile.
	must(c.t, os.RemoveAll(dir+".gone"))
}

// A new connection for each request, as a kubelet or a load balancer makes.
var prober = http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func fetch(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := prober.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// atMostOneDown asks the members themselves. It asks the first that is down again, lest it came back
// just before the second went.
func atMostOneDown(ctx context.Context, members []memberStatus) func() error {
	down := func(m memberStatus) bool {
		_, err := fetch(ctx, m.ProbeURL+"/readyz")
		return err != nil
	}
	return func() error {
		first := slices.IndexFunc(members, down)
		if first < 0 {
			return nil
		}
		for _, other := range members[first+1:] {
			if down(other) && down(members[first]) && down(other) {
				return fmt.Errorf("%s and %s are both down", members[first].Name, other.Name)
			}
		}
		return nil
	}
}

// samePods checks that the members' pods are those of now, and that none is ending or has restarted.
func (c *cluster) samePods(members ...memberStatus) func() error {
	c.t.Helper()
	var pods []*corev1.Pod
	for _, m := range members {
		pods = append(pods, c.pod(m.Name))
	}
	return func() error {
		for _, before := range pods {
			var now corev1.Pod
			if err := c.read(before.Name, &now); err != nil {
				return err
			}
			if now.UID != before.UID || now.DeletionTimestamp != nil || restarts(&now) != restarts(before) {
				return fmt.Errorf("the pod %s was touched", now.Name)
			}
		}
		return nil
	}
}

func restarts(pod *corev1.Pod) (count int32) {
	for _, container := range pod.Status.ContainerStatuses {
		count += container.RestartCount
	}
	return count
}

func podIsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
