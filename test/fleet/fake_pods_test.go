//go:build bench && linux

package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	replicas     = 3
	nodesPerZone = 4
)

func clusterName(cluster int) string { return fmt.Sprint("c", cluster) }

func namespaceOf(cluster int) string { return fmt.Sprint("team-", cluster/10) }

func addressOf(cluster, ordinal int) string {
	return fmt.Sprintf("127.%d.%d.%d", ordinal+1, cluster/250, cluster%250+1)
}

func nodeOf(cluster, ordinal int) string {
	return fmt.Sprint("fake-", ordinal, "-", cluster%nodesPerZone)
}

func makeFakeNodes(b *testing.B, kube client.Client) {
	for i := range replicas * nodesPerZone {
		zone := i / nodesPerZone
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeOf(i, zone), Labels: map[string]string{corev1.LabelTopologyZone: fmt.Sprint("z", zone)}}}
		must(b, kube.Create(b.Context(), node))
		node.Spec.Taints = nil // The API server marks a new node as not ready.
		must(b, kube.Update(b.Context(), node))
	}
}

// runFakePod does for a member what the StatefulSet controller, the scheduler and a kubelet would. It calls started just
// before the agent answers, with whether etcd would take its flags.
func (f *fleet) runFakePod(ctx context.Context, cluster, ordinal int, started func(serves bool)) error {
	name := member.NameFor(clusterName(cluster), ordinal)
	key := func(name string) client.ObjectKey {
		return client.ObjectKey{Namespace: namespaceOf(cluster), Name: name}
	}
	var set appsv1.StatefulSet
	var certificates corev1.Secret
	if err := errors.Join(f.kube.Get(ctx, key(string(name)), &set), f.kube.Get(ctx, key(manifest.CertificatesName(name)), &certificates)); err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	container := manifest.MemberContainer(&pod.Spec)
	var config member.Config
	if err := json.Unmarshal([]byte(container.Env[0].Value), &config); err != nil {
		return err
	}
	agent, err := newFakeAgent(config, pki.Files(certificates.Data))
	if err != nil {
		return err
	}
	f.agents.byAddress.LoadOrStore(addressOf(cluster, ordinal), agent)
	pod.Namespace, pod.Name, pod.Spec.NodeName = set.Namespace, manifest.PodName(name), nodeOf(cluster, ordinal)
	if err := f.kube.Create(ctx, pod); err != nil {
		return err
	}
	serves := config.Template.Flags[editedFlag] != badValue
	started(serves)
	f.agents.at(addressOf(cluster, ordinal)).start(*config.Template, serves)

	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, addressOf(cluster, ordinal)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: container.Name, Image: container.Image, Ready: serves, Resources: container.Resources.DeepCopy(),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
	}}
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		if serves || kind != corev1.PodReady {
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
		}
	}
	return f.kube.Status().Update(ctx, pod)
}
