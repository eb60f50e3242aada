package manifest

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/api/v1alpha1"
)

// Resources are what a member should have. What an autoscaler writes into its StatefulSet stands until
// spec.resources next changes. The StatefulSet is nil if there is none.
func (c Cluster) Resources(set *appsv1.StatefulSet) corev1.ResourceRequirements {
	if set != nil && c.HasSpecResources(set) {
		if container := MemberContainer(&set.Spec.Template.Spec); container != nil {
			return withImpliedRequests(container.Resources)
		}
	}
	spec := c.Document.Spec.Resources
	if spec == (v1alpha1.Resources{}) {
		// Without requests a member would be the first to be evicted, and could never be resized in place.
		spec.Requests = v1alpha1.Amounts{CPU: new(resource.MustParse("100m")), Memory: new(resource.MustParse("128Mi"))}
	}
	return withImpliedRequests(corev1.ResourceRequirements{Requests: spec.Requests.List(), Limits: spec.Limits.List()})
}

// HasSpecResources reports whether a StatefulSet has been given the current spec.resources, whatever an
// autoscaler has made of them since.
func (c Cluster) HasSpecResources(set *appsv1.StatefulSet) bool {
	return set.Annotations[annotationSpecResources] == c.specResourcesStamp()
}

func (c Cluster) specResourcesStamp() string { return digest(c.Document.Spec.Resources) }

// withImpliedRequests does what the API server does to a pod, and not to a template.
func withImpliedRequests(resources corev1.ResourceRequirements) corev1.ResourceRequirements {
	requests := corev1.ResourceList{}
	maps.Copy(requests, resources.Limits)
	maps.Copy(requests, resources.Requests)
	return corev1.ResourceRequirements{Requests: requests, Limits: resources.Limits}
}

// ResourcesStamp is the value of AnnotationResources for a pod that was given these resources.
func ResourcesStamp(resources corev1.ResourceRequirements) string { return digest(resources) }

// SetResources changes a member's resources in its StatefulSet, and nothing else.
func (c Cluster) SetResources(set *appsv1.StatefulSet, resources corev1.ResourceRequirements) {
	Annotate(set, annotationSpecResources, c.specResourcesStamp())
	pod, stamp := &set.Spec.Template, ResourcesStamp(resources)
	if pod.Annotations[AnnotationResources] == stamp && HasResources(&pod.Spec, resources) {
		return
	}
	Annotate(pod, AnnotationResources, stamp)
	// The same amounts cost the init container nothing, and keep the pod within any quota or limit range
	// and in the member's quality-of-service class.
	for _, container := range []*corev1.Container{MemberContainer(&pod.Spec), findContainer(pod.Spec.InitContainers, installContainer)} {
		if container != nil {
			container.Resources = *resources.DeepCopy()
		}
	}
}

// HasResources reports whether the member's container has exactly these resources.
func HasResources(pod *corev1.PodSpec, resources corev1.ResourceRequirements) bool {
	container := MemberContainer(pod)
	return container != nil && equality.Semantic.DeepEqual(container.Resources, resources)
}

// MemberContainer returns the container that runs the agent and etcd, or nil.
func MemberContainer(pod *corev1.PodSpec) *corev1.Container {
	return findContainer(pod.Containers, v1alpha1.MemberContainer)
}

func findContainer(containers []corev1.Container, name string) *corev1.Container {
	for i := range containers {
		if containers[i].Name == name {
			return &containers[i]
		}
	}
	return nil
}
