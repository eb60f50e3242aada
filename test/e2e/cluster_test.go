//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
)

type (
	status       = v1alpha1.EtcdClusterStatus
	memberStatus = v1alpha1.MemberStatus
)

// cluster is an EtcdCluster in a namespace of its own, which enforces the restricted Pod Security level.
type cluster struct {
	manifest.Names
	t testing.TB
}

// newNamespace returns a cluster named main that is yet to be applied.
func newNamespace(t testing.TB) *cluster {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "e2e-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	must(t, kube.Create(t.Context(), namespace))
	c := &cluster{Names: manifest.NamesOf(namespace.Name, "main"), t: t}
	t.Cleanup(func() {
		if t.Failed() {
			c.explain()
		}
		c.remove()
	})
	return c
}

// newCluster returns a Ready cluster with the given spec, in YAML's flow style.
func newCluster(t testing.TB, spec string) *cluster {
	t.Helper()
	c := newNamespace(t)
	c.apply(spec)
	c.awaitReady()
	return c
}

// named returns another cluster of the same namespace.
func (c *cluster) named(name string) *cluster {
	return &cluster{Names: manifest.NamesOf(c.Namespace, name), t: c.t}
}

// remove deletes the namespace, and waits for its pods so that they burden no later test.
func (c *cluster) remove() {
	ctx := context.WithoutCancel(c.t.Context())
	// The namespace controller would begin only after five seconds.
	_, _ = c.try("kubectl", "delete", "etcdclusters,statefulsets", "--all", "--wait=false")
	must(c.t, client.IgnoreNotFound(kube.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}})))
	eventually(c.t, "the namespace's members to stop", func() error {
		var pods corev1.PodList
		if err := kube.List(ctx, &pods, client.InNamespace(c.Namespace), client.HasLabels{manifest.LabelMember}); err != nil || len(pods.Items) == 0 {
			return err
		}
		return fmt.Errorf("%s remains", pods.Items[0].Name)
	})
}

func (c *cluster) explain() {
	objects, _ := c.try("kubectl", "get", "etcdclusters,pods,pvc,pdb", "-o", "wide")
	events, _ := c.try("kubectl", "get", "events", "--field-selector=involvedObject.kind=EtcdCluster")
	logs, _ := c.try("kubectl", "logs", "--selector="+manifest.LabelMember, "--tail=-1", "--prefix")
	path, _ := filepath.Abs("../../dist/e2e-logs/" + c.Namespace + ".log")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(logs), 0o644)); err != nil {
		c.t.Log(err)
	}
	c.t.Logf("at %s, with the members' logs in %s:\n%s\n%s", time.Now().Format(time.StampMilli), path, objects, events)
}

// try runs kubectl or quorate in the cluster's namespace.
func (c *cluster) try(program string, args ...string) (string, error) {
	return execute("", program, append([]string{"--namespace=" + c.Namespace}, args...)...)
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	output, err := c.try("kubectl", args...)
	must(c.t, err)
	return output
}

func (c *cluster) quorate(args ...string) string {
	c.t.Helper()
	output, err := c.try("quorate", args...)
	must(c.t, err)
	return output
}

func (c *cluster) document(spec string) string {
	return fmt.Sprintf("apiVersion: quorate.dev/v1alpha1\nkind: EtcdCluster\nmetadata: {name: %q}\nspec: {%s}\n", c.Cluster, spec)
}

func (c *cluster) tryApply(objects string, flags ...string) (string, error) {
	return execute(objects, "kubectl", append([]string{"apply", "--namespace", c.Namespace, "--filename", "-"}, flags...)...)
}

// apply replaces the whole spec.
func (c *cluster) apply(spec string) {
	c.t.Helper()
	_, err := c.tryApply(c.document(spec))
	must(c.t, err)
}

// patch changes part of the spec.
func (c *cluster) patch(spec string) {
	c.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
	must(c.t, err)
	document := &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Cluster}}
	must(c.t, kube.Patch(c.t.Context(), document, client.RawPatch(types.MergePatchType, patch)))
}

func (c *cluster) restart() {
	c.t.Helper()
	c.patch(fmt.Sprintf("restartedAt: %q", time.Now().Format(time.RFC3339Nano)))
}

func (c *cluster) read(name string, into client.Object) error {
	return kube.Get(c.t.Context(), client.ObjectKey{Namespace: c.Namespace, Name: name}, into)
}

func get[T any, P interface {
	*T
	client.Object
}](c *cluster, name string) P {
	c.t.Helper()
	object := P(new(T))
	must(c.t, c.read(name, object))
	return object
}

func (c *cluster) status() status {
	c.t.Helper()
	return get[v1alpha1.EtcdCluster](c, c.Cluster).Status
}

func (c *cluster) pod(name string) *corev1.Pod {
	c.t.Helper()
	return get[corev1.Pod](c, manifest.PodName(member.Name(name)))
}

// await waits for a status that is about the latest spec.
func (c *cluster) await(what string, reached func(status) bool) status {
	c.t.Helper()
	var document v1alpha1.EtcdCluster
	eventually(c.t, what, func() error {
		document = v1alpha1.EtcdCluster{}
		if err := c.read(c.Cluster, &document); err != nil {
			return err
		}
		if document.Status.ObservedGeneration != document.Generation || !reached(document.Status) {
			return fmt.Errorf("the status is %+v", document.Status)
		}
		return nil
	})
	return document.Status
}

func isReady(s status) bool { return meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionReady) }

func (c *cluster) awaitReady() status {
	c.t.Helper()
	return c.await("Ready", isReady)
}

// awaitCondition waits for a condition's value, with some words in its reason or message.
func (c *cluster) awaitCondition(kind string, value metav1.ConditionStatus, words string) status {
	c.t.Helper()
	return c.await(fmt.Sprintf("%s=%s with %q", kind, value, words), func(s status) bool {
		found := meta.FindStatusCondition(s.Conditions, kind)
		return found != nil && found.Status == value && strings.Contains(found.Reason+": "+found.Message, words)
	})
}

func (c *cluster) awaitStall(words string) status {
	c.t.Helper()
	return c.awaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, words)
}

// awaitWait waits for a wait that is no stall.
func (c *cluster) awaitWait(words string) status {
	c.t.Helper()
	return c.awaitCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, words)
}

func (c *cluster) awaitState(name string, state member.State) status {
	c.t.Helper()
	return c.await(name+" to be "+string(state), func(s status) bool { return memberNamed(s, name).State == string(state) })
}

// awaitRestarted waits until the cluster is Ready with no etcd process that it had before.
func (c *cluster) awaitRestarted(before status) status {
	c.t.Helper()
	return c.await("every member to be restarted", func(s status) bool { return isReady(s) && len(restarted(before, s)) == len(s.Members) })
}

func memberNamed(s status, name string) memberStatus {
	if i := slices.IndexFunc(s.Members, func(m memberStatus) bool { return m.Name == name }); i >= 0 {
		return s.Members[i]
	}
	return memberStatus{}
}

func leader(s status) memberStatus { return memberNamed(s, s.Leader) }

func followers(s status) []memberStatus {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m memberStatus) bool { return m.Name == s.Leader })
}

// restarted lists the members that run another etcd process than before, in the order of their starts.
func restarted(before, after status) []string {
	members := slices.DeleteFunc(slices.Clone(after.Members), func(m memberStatus) bool {
		return m.StartedAt == nil || m.StartedAt.Equal(memberNamed(before, m.Name).StartedAt)
	})
	slices.SortFunc(members, func(a, b memberStatus) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	return names
}

// expectRestarted fails unless exactly these members were restarted since before.
func (c *cluster) expectRestarted(before status, names ...string) {
	c.t.Helper()
	if got := restarted(before, c.status()); !slices.Equal(got, names) {
		c.t.Errorf("restarted %v, want %v", got, names)
	}
}

const missingImage = "image: {etcd: registry.invalid/etcd:none}"
