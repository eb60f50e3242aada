package platform

import (
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
)

const (
	// annotationResized marks a pod whose resources have been changed in place.
	annotationResized = "quorate.dev/resized"
	// annotationResizeRefused is the stamp of resources that the API server would not give a pod in place.
	annotationResizeRefused = "quorate.dev/resize-refused"
)

// drift compares a home's pod with the spec or, where it has none, its StatefulSet's template.
func (s *snapshot) drift(h *home) plan.Drift {
	var made map[string]string
	var pod *corev1.PodSpec
	switch {
	case h.pod != nil:
		made, pod = h.pod.Annotations, &h.pod.Spec
	case h.set != nil:
		made, pod = h.set.Spec.Template.Annotations, &h.set.Spec.Template.Spec
	default:
		return plan.Current
	}
	wanted := s.Resources(h.set)
	switch {
	case made[manifest.AnnotationDigest] != s.digest || s.stuckInOldSurroundings(h, made):
		return plan.NeedsRestart
	case made[manifest.AnnotationResources] != manifest.ResourcesStamp(wanted) && !manifest.HasResources(pod, wanted):
		if ready(h.pod) && made[annotationResizeRefused] != manifest.ResourcesStamp(wanted) && keepsClass(pod, wanted) {
			return plan.NeedsResize
		}
		return plan.NeedsRestart
	case h.pod == nil:
		return plan.Current
	}
	return resizeProgress(h.pod)
}

// keepsClass reports whether a pod would have the same quality-of-service class if it were made with these
// resources. A resize leaves the init container alone, so the API server would take one that never gives that class.
func keepsClass(pod *corev1.PodSpec, wanted corev1.ResourceRequirements) bool {
	guaranteed := func(r corev1.ResourceRequirements) bool {
		return !r.Limits.Cpu().IsZero() && !r.Limits.Memory().IsZero() && r.Limits.Cpu().Equal(*r.Requests.Cpu()) && r.Limits.Memory().Equal(*r.Requests.Memory())
	}
	container := manifest.MemberContainer(pod)
	return container != nil && guaranteed(container.Resources) == guaranteed(wanted)
}

// stuckInOldSurroundings is how a corrected default image reaches a pod that never started.
// Only the operator knows its settings.
func (s *snapshot) stuckInOldSurroundings(h *home, made map[string]string) bool {
	neverStarted := h.pod == nil && !h.Parked || h.pod != nil && h.pod.Status.Phase == corev1.PodPending
	return neverStarted && s.Settings.AgentImage != "" && made[manifest.AnnotationSurroundings] != s.Surroundings(h.zone())
}

// resizeProgress says what the kubelet has made of the resources in a pod's spec.
func resizeProgress(pod *corev1.Pod) plan.Drift {
	// A kubelet that defers a resize has no room for it now, and may never have.
	for _, condition := range []corev1.PodCondition{podCondition(pod, corev1.PodResizePending), podCondition(pod, corev1.PodResizeInProgress)} {
		stale := condition.ObservedGeneration != 0 && condition.ObservedGeneration < pod.Generation
		if condition.Status == corev1.ConditionTrue && condition.Reason != "" && !stale {
			return plan.NeedsRestart
		}
	}
	if _, resized := pod.Annotations[annotationResized]; !resized || !ready(pod) {
		return plan.Current
	}
	container := manifest.MemberContainer(&pod.Spec)
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == v1alpha1.MemberContainer && status.Resources != nil && container != nil && !applied(container.Resources, *status.Resources) {
			return plan.NeedsResize
		}
	}
	return plan.Current
}

// applied leaves out CPU, which a runtime rounds.
func applied(wanted, actual corev1.ResourceRequirements) bool {
	return wanted.Limits.Memory().Equal(*actual.Limits.Memory()) && wanted.Requests.Memory().Equal(*actual.Requests.Memory())
}
