package manifest

import (
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"quorate.dev/quorate/internal/core/member"
)

// The annotations by which a pod says what it was made from. Pods are compared by these and not by
// their specs, which admission may have changed.
const (
	AnnotationDigest       = "quorate.dev/revision"
	AnnotationSurroundings = "quorate.dev/surroundings"
	AnnotationResources    = "quorate.dev/resources"
)

const (
	// annotationSpecResources says which spec.resources a StatefulSet was last given.
	annotationSpecResources = "quorate.dev/spec-resources"
	// AnnotationClass is the storage class that a claim was asked to have. Empty is the default class.
	AnnotationClass = "quorate.dev/class"
)

// ShapeStatefulSet gives a member's StatefulSet, new or existing, the current template. Its pod keeps
// running as it is.
func (c Cluster) ShapeStatefulSet(set *appsv1.StatefulSet, name member.Name, zone member.Zone) error {
	resources := c.Resources(set)
	pod, err := c.memberPod(name, zone)
	if err != nil {
		return err
	}
	if pod.Spec, err = c.withOverrides(pod.Spec); err != nil {
		return fmt.Errorf("merge spec.podTemplate.spec: %w", err)
	}
	set.Spec.Template = pod
	set.Spec.ServiceName = string(name)
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: memberSelector(name)}
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	set.Spec.RevisionHistoryLimit = new(int32(1))
	c.SetResources(set, resources)
	return nil
}

func (c Cluster) withOverrides(base corev1.PodSpec) (corev1.PodSpec, error) {
	overrides := c.Document.Spec.PodTemplate.Spec
	if overrides == nil || len(overrides.Raw) == 0 {
		return base, nil
	}
	encoded, err := json.Marshal(base)
	if err != nil {
		return base, err
	}
	if encoded, err = strategicpatch.StrategicMergePatch(encoded, overrides.Raw, base); err != nil {
		return base, err
	}
	var result corev1.PodSpec
	if err := json.Unmarshal(encoded, &result); err != nil {
		return base, err
	}
	keepPlacement(&result, &base)
	return result, nil
}

// ShapeClaim fills in a new claim.
func (c Cluster) ShapeClaim(claim *corev1.PersistentVolumeClaim, size resource.Quantity) {
	class := c.Document.Spec.Storage.ClassName
	Annotate(claim, AnnotationClass, class)
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
	if class != "" {
		claim.Spec.StorageClassName = &class
	}
}
