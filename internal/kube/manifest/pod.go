package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
)

// A member's ports.
const (
	ClientPort = member.DefaultPort + iota
	PeerPort
	ProbePort
	AgentPort
)

var portNames = [member.PortsPerMember]string{"client", "peer", "probe", "agent"}

const (
	installContainer = "install-agent"
	etcdProgram      = "/usr/local/bin/etcd"
	agentDir         = "/opt/quorate"
	runDir           = "/run/quorate"
	certDir          = "/etc/quorate"
	volumeDir        = "/var/lib/quorate"
	// DataSubdirectory is where on its volume a member stores everything. The root may hold lost+found.
	DataSubdirectory = "data"
)

func (c Cluster) memberPod(name member.Name, zone member.Zone) (corev1.PodTemplateSpec, error) {
	spec := &c.Document.Spec
	container, err := c.memberContainer(name)
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		InitContainers: []corev1.Container{c.harden(corev1.Container{
			Name: installContainer, Image: c.agentImage(), Command: []string{"/quorate-agent", "install", agentDir},
			VolumeMounts: []corev1.VolumeMount{{Name: "agent", MountPath: agentDir}},
		})},
		Containers: []corev1.Container{container},
		Volumes: []corev1.Volume{
			{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: string(name)}}},
			secretVolume(CertificatesName(name)),
			{Name: "agent", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "run", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
		Affinity:                      c.affinity(zone),
		Tolerations:                   tolerations(),
		SecurityContext:               c.podSecurity(),
		ImagePullSecrets:              spec.Image.PullSecrets,
		TerminationGracePeriodSeconds: new(int64(c.Template().GracePeriod() / time.Second)),
		AutomountServiceAccountToken:  new(false),
		// A Service named etcd would become ETCD_* variables, which etcd reads as flags.
		EnableServiceLinks: new(false),
	}}
	c.mountStoreSecrets(&pod.Spec)
	// Members authenticate each other themselves, and must find each other before a mesh is ready.
	unmeshed := fmt.Sprintf("%d,%d", PeerPort, AgentPort)
	pod.Labels = spec.PodTemplate.Metadata.Labels
	pod.Annotations = merged(map[string]string{
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
		"kubectl.kubernetes.io/default-container":        v1alpha1.MemberContainer,
		"traffic.sidecar.istio.io/excludeInboundPorts":   unmeshed,
		"traffic.sidecar.istio.io/excludeOutboundPorts":  unmeshed,
		"config.linkerd.io/skip-inbound-ports":           unmeshed,
		"config.linkerd.io/skip-outbound-ports":          unmeshed,
	}, spec.PodTemplate.Metadata.Annotations, map[string]string{
		AnnotationDigest: c.Digest(), AnnotationSurroundings: c.Surroundings(zone), AnnotationImages: c.Images(),
	})
	c.Mark(&pod, name)
	return pod, nil
}

func (c Cluster) memberContainer(name member.Name) (corev1.Container, error) {
	config, err := json.Marshal(member.Config{
		Format: member.ConfigFormat, Name: name, Address: c.Address(name),
		DataDir: volumeDir + "/" + DataSubdirectory, RunDir: runDir, CertDir: certDir,
		Etcd:     member.Binaries{Command: []string{etcdProgram}, Version: c.Template().Version},
		Template: new(c.Template()),
	})
	if err != nil {
		return corev1.Container{}, fmt.Errorf("encode the agent's configuration: %w", err)
	}
	container := c.harden(corev1.Container{
		Name: v1alpha1.MemberContainer, Image: c.etcdImage(), Command: []string{agentDir + "/quorate-agent", "run"},
		// The kubelet expands $(NAME) in values, and turns $$ into $.
		Env: []corev1.EnvVar{{Name: member.ConfigVariable, Value: strings.ReplaceAll(string(config), "$", "$$")}},
		VolumeMounts: []corev1.VolumeMount{
			{Name: "data", MountPath: volumeDir},
			{Name: "certs", MountPath: certDir, ReadOnly: true},
			{Name: "agent", MountPath: agentDir, ReadOnly: true},
			{Name: "run", MountPath: runDir},
		},
		// The agent answers from memory, so one "no" is certain and asking often is cheap.
		ReadinessProbe: &corev1.Probe{ProbeHandler: httpProbe("/readyz"), PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: 1},
		LivenessProbe:  &corev1.Probe{ProbeHandler: httpProbe("/livez"), PeriodSeconds: 10, TimeoutSeconds: 5, FailureThreshold: 6},
	})
	for i, port := range portNames {
		container.Ports = append(container.Ports, corev1.ContainerPort{Name: port, ContainerPort: int32(ClientPort + i)})
	}
	return container, nil
}

func httpProbe(path string) corev1.ProbeHandler {
	return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(ProbePort)}}
}

func secretVolume(secret string) corev1.Volume {
	return corev1.Volume{Name: "certs", VolumeSource: corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: secret, DefaultMode: new(int32(0o440))},
	}}
}

// harden adds what the "restricted" Pod Security level asks of a container.
func (c Cluster) harden(container corev1.Container) corev1.Container {
	container.ImagePullPolicy = cmp.Or(c.Document.Spec.Image.PullPolicy, corev1.PullIfNotPresent)
	container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	container.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	return container
}

func (c Cluster) podSecurity() *corev1.PodSecurityContext {
	security := &corev1.PodSecurityContext{
		RunAsNonRoot:        new(true),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
	}
	if user := c.Settings.User; user != 0 {
		security.RunAsUser, security.RunAsGroup, security.FSGroup = &user, &user, &user
	}
	return security
}
