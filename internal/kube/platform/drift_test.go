package platform

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
)

func TestDrift(t *testing.T) {
	const made, more = "resources: {requests: {memory: 1Gi}}", "resources: {requests: {memory: 2Gi}}"
	memory := func(pod *corev1.PodSpec) {
		manifest.MemberContainer(pod).Resources.Requests[corev1.ResourceMemory] = resource.MustParse("3Gi")
	}
	newOperator := func(s *snapshot, _ *home) { s.Settings.AgentImage = "quorate:2" }
	for name, test := range map[string]struct {
		spec string
		then func(*snapshot, *home)
		want plan.Drift
	}{
		"no change":                    {spec: made, want: plan.Current},
		"the same amount, respelt":     {spec: "resources: {requests: {memory: 1024Mi}}", want: plan.Current},
		"a flag":                       {spec: made + ", etcd: {quota: 1Gi}", want: plan.NeedsRestart},
		"resources":                    {spec: more, want: plan.NeedsResize},
		"resources of another class":   {spec: "resources: {limits: {cpu: 1, memory: 1Gi}}", want: plan.NeedsRestart},
		"resources of an unready pod":  {more, func(_ *snapshot, h *home) { h.pod.Status.Conditions = nil }, plan.NeedsRestart},
		"an autoscaler's StatefulSet":  {made, func(_ *snapshot, h *home) { memory(&h.set.Spec.Template.Spec) }, plan.NeedsResize},
		"admission's change to a pod":  {made, func(_ *snapshot, h *home) { memory(&h.pod.Spec) }, plan.Current},
		"a new operator":               {made, newOperator, plan.Current},
		"a new operator for a dud pod": {made, func(s *snapshot, h *home) { newOperator(s, h); h.pod.Status.Phase = corev1.PodPending }, plan.NeedsRestart},
		"no pod, and an old template":  {made + ", restartedAt: now", func(_ *snapshot, h *home) { h.pod = nil }, plan.NeedsRestart},
		"a resize that the API server refused": {more, func(s *snapshot, h *home) {
			h.pod.Annotations[annotationResizeRefused] = manifest.ResourcesStamp(s.Resources(h.set))
		}, plan.NeedsRestart},
		"a resize that the node has no room for": {made, func(_ *snapshot, h *home) {
			h.pod.Status.Conditions = append(h.pod.Status.Conditions, parse[corev1.PodCondition](t, "type: PodResizePending, status: 'True', reason: Deferred"))
		}, plan.NeedsRestart},
	} {
		s, h := snapshotOf(t, test.spec), runningHome(t, made)
		if test.then != nil {
			test.then(s, h)
		}
		if got := s.drift(h); got != test.want {
			t.Errorf("%s: drift %d, want %d", name, got, test.want)
		}
	}
}
