package manifest

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
)

// AnnotationImages identifies a pod's images, and how they are pulled.
const AnnotationImages = "quorate.dev/images"

// Images is the value of AnnotationImages for a pod that is made now.
func (c Cluster) Images() string {
	image := c.Document.Spec.Image
	image.Repository, image.Agent, image.Etcd = "", c.agentImage(), c.etcdImage()
	images := digest(image)
	for _, sidecar := range c.sidecars() {
		images = digest([]string{images, sidecar.Image})
	}
	return images
}

// PullPrefix starts the name of a trial's container whose image is only pulled: nothing is known of how to run it.
const PullPrefix = "pull-"

// sidecars are the pod template's containers that name an image.
func (c Cluster) sidecars() []corev1.Container {
	pod, _ := c.Document.Spec.PodTemplate.PodSpec() // Validate reports what does not decode.
	return slices.DeleteFunc(slices.Concat(pod.InitContainers, pod.Containers), func(container corev1.Container) bool { return container.Image == "" })
}

// TrialName names the pod that tries a member's next images.
func TrialName(name member.Name) string { return string(name) + "-trial" }

// TrialPod pulls and runs a member's next images on the node of its pod, and goes when that pod does.
// No Service or budget selects it.
func (c Cluster) TrialPod(name member.Name, beside *corev1.Pod) (*corev1.Pod, error) {
	var next appsv1.StatefulSet
	if err := c.ShapeStatefulSet(&next, name, ""); err != nil {
		return nil, err
	}
	like := &next.Spec.Template.Spec
	// A quota may insist on both requests and limits.
	resources := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("128Mi")},
	}
	containers := []corev1.Container{
		c.harden(corev1.Container{Name: "agent", Image: c.agentImage(), Command: []string{"/quorate-agent", "version"}, Resources: resources}),
		c.harden(corev1.Container{Name: v1alpha1.MemberContainer, Image: c.etcdImage(), Command: []string{etcdProgram, "--version"}, Resources: resources}),
	}
	for i, sidecar := range c.sidecars() {
		pulled := c.harden(corev1.Container{Name: PullPrefix + strconv.Itoa(i), Image: sidecar.Image, Command: []string{"/quorate-runs-nothing"}, Resources: resources})
		pulled.ImagePullPolicy = sidecar.ImagePullPolicy
		containers = append(containers, pulled)
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Namespace, Name: TrialName(name),
			Labels:          map[string]string{LabelManagedBy: Manager, LabelTrial: c.Prefix, "sidecar.istio.io/inject": "false"},
			Annotations:     map[string]string{AnnotationCluster: c.Cluster, AnnotationImages: c.Images(), "linkerd.io/inject": "disabled"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: beside.Name, UID: beside.UID, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			Containers:                    containers,
			NodeName:                      beside.Spec.NodeName,
			RestartPolicy:                 corev1.RestartPolicyNever,
			SecurityContext:               like.SecurityContext,
			ServiceAccountName:            like.ServiceAccountName,
			ImagePullSecrets:              like.ImagePullSecrets,
			RuntimeClassName:              like.RuntimeClassName,
			Tolerations:                   like.Tolerations,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64(1)),
		},
	}, nil
}
