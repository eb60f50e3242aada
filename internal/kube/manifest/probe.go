package manifest

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// probeLifetime ends a probe pod that nobody removes.
const probeLifetime = 3 * time.Hour

// ProbePod runs `quorate ARGS` with the connection Secret's files at the path that the last argument,
// which is added, names. It takes its image, its user and its nodes from a member's pod.
func (c Cluster) ProbePod(like *corev1.PodSpec, args ...string) (*corev1.Pod, error) {
	install := findContainer(like.InitContainers, installContainer)
	if install == nil {
		return nil, errors.New("the members' pods have no container named " + installContainer)
	}
	container := c.harden(corev1.Container{
		Name: "probe", Image: install.Image, Command: []string{"/quorate"}, Args: append(args, certDir),
		VolumeMounts: []corev1.VolumeMount{{Name: "certs", MountPath: certDir, ReadOnly: true}},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("1Gi")},
		},
	})
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: c.Prefix + "-probe-", Namespace: c.Namespace,
			Labels: map[string]string{LabelProbe: c.Prefix}, OwnerReferences: []metav1.OwnerReference{Owner(c.Document)},
		},
		Spec: corev1.PodSpec{
			Containers:                    []corev1.Container{container},
			Volumes:                       []corev1.Volume{secretVolume(c.Client())},
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         new(int64(probeLifetime / time.Second)),
			SecurityContext:               like.SecurityContext,
			ImagePullSecrets:              like.ImagePullSecrets,
			NodeSelector:                  like.NodeSelector,
			Tolerations:                   like.Tolerations,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64(10)),
		},
	}, nil
}
