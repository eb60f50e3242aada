package platform

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/kube/manifest"
)

// Trim drops from an object what a platform never reads from a cache, which is most of a fleet's
// memory. A trimmed object must not be written back.
func Trim(o metav1.Object) {
	o.SetManagedFields(nil)
	switch o := o.(type) {
	case *v1alpha1.EtcdCluster:
		delete(o.Annotations, corev1.LastAppliedConfigAnnotation)
	case *corev1.Pod:
		o.Annotations, o.OwnerReferences, o.Spec = ownAnnotations(o.Annotations), nil, trimPodSpec(&o.Spec)
		o.Status = trimPodStatus(&o.Status)
	case *appsv1.StatefulSet:
		template := &o.Spec.Template
		o.Spec = appsv1.StatefulSetSpec{Replicas: o.Spec.Replicas, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: ownAnnotations(template.Annotations)}, Spec: trimPodSpec(&template.Spec),
		}}
		o.Status = appsv1.StatefulSetStatus{}
	case *corev1.Secret:
		if o.Annotations[manifest.AnnotationIssued] != "" {
			o.Data = nil
		}
	case *corev1.Node:
		o.Annotations, o.Status = nil, corev1.NodeStatus{}
	}
}

func ownAnnotations(all map[string]string) map[string]string {
	own := map[string]string{}
	for key, value := range all {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			own[key] = value
		}
	}
	return own
}

func trimPodSpec(spec *corev1.PodSpec) corev1.PodSpec {
	trimmed := corev1.PodSpec{NodeName: spec.NodeName}
	if container := manifest.MemberContainer(spec); container != nil {
		trimmed.Containers = []corev1.Container{{Name: container.Name, Resources: container.Resources}}
	}
	return trimmed
}

func trimPodStatus(status *corev1.PodStatus) corev1.PodStatus {
	trimmed := corev1.PodStatus{Phase: status.Phase, PodIP: status.PodIP, PodIPs: status.PodIPs}
	read := []corev1.PodConditionType{corev1.PodReady, corev1.PodScheduled, corev1.PodResizePending, corev1.PodResizeInProgress}
	for _, condition := range status.Conditions {
		if slices.Contains(read, condition.Type) {
			trimmed.Conditions = append(trimmed.Conditions, condition)
		}
	}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if done := c.State.Terminated; done == nil || done.ExitCode != 0 {
			trimmed.ContainerStatuses = append(trimmed.ContainerStatuses, corev1.ContainerStatus{
				Name: c.Name, Image: c.Image, State: c.State, LastTerminationState: c.LastTerminationState, RestartCount: c.RestartCount, Resources: c.Resources,
			})
		}
	}
	return trimmed
}
