package platform

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func snapshotOf(t *testing.T, spec string) *snapshot {
	t.Helper()
	document := parse[v1alpha1.EtcdCluster](t, "metadata: {name: main}, spec: {"+spec+"}")
	document.Spec.Default()
	s := &snapshot{Cluster: manifest.For(&document, manifest.Settings{AgentImage: "quorate:1"})}
	s.digest = s.Digest()
	return s
}

// runningHome is a ready member that was made from the spec, as the operator's cache holds it.
func runningHome(t *testing.T, spec string) *home {
	t.Helper()
	h := &home{Entry: plan.Entry{Name: "main-0"}, set: &appsv1.StatefulSet{}}
	if err := snapshotOf(t, spec).ShapeStatefulSet(h.set, h.Name, ""); err != nil {
		t.Fatal(err)
	}
	template := h.set.Spec.Template.DeepCopy()
	h.pod = &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: parse[corev1.PodStatus](t, "phase: Running, conditions: [{type: Ready, status: 'True'}]")}
	h.pod.Spec.NodeName = "n1"
	Trim(h.pod)
	Trim(h.set)
	return h
}
