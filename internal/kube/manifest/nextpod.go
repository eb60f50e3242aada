package manifest

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/core/member"
)

// PodOf is the pod that the StatefulSet controller would make.
func PodOf(set *appsv1.StatefulSet) *corev1.Pod {
	template := set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = set.Namespace, PodName(member.Name(set.Name))
	pod.Labels = merged(pod.Labels, map[string]string{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: "0"})
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: set.Name, UID: set.UID, Controller: new(true)}}
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	return pod
}

// Prerequisites are the objects, with only their names, that a kubelet waits for before it starts the pod.
func Prerequisites(pod *corev1.PodSpec) (needed []client.Object) {
	need := func(kind client.Object, name string, optional *bool) {
		if kind.SetName(name); optional == nil || !*optional {
			needed = append(needed, kind)
		}
	}
	for _, volume := range pod.Volumes {
		switch {
		case volume.Secret != nil:
			need(&corev1.Secret{}, volume.Secret.SecretName, volume.Secret.Optional)
		case volume.ConfigMap != nil:
			need(&corev1.ConfigMap{}, volume.ConfigMap.Name, volume.ConfigMap.Optional)
		case volume.PersistentVolumeClaim != nil:
			need(&corev1.PersistentVolumeClaim{}, volume.PersistentVolumeClaim.ClaimName, nil)
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, from := range container.EnvFrom {
			if ref := from.SecretRef; ref != nil {
				need(&corev1.Secret{}, ref.Name, ref.Optional)
			} else if ref := from.ConfigMapRef; ref != nil {
				need(&corev1.ConfigMap{}, ref.Name, ref.Optional)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				need(&corev1.Secret{}, from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
			} else if from != nil && from.ConfigMapKeyRef != nil {
				need(&corev1.ConfigMap{}, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
			}
		}
	}
	return needed
}
