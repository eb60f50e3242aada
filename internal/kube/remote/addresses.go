package remote

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// holderMemory spares the API server the same question at each refresh of `top`.
const holderMemory = time.Minute

type holder struct {
	name  string
	asked time.Time
}

// Holder names the pod that has an address, or the node where that is the node's own. A user who may not list
// every pod is told only of those in the cluster's namespace.
func (h *handle) Holder(ctx context.Context, address string) string {
	if known := h.holders[address]; time.Since(known.asked) < holderMemory {
		return known.name
	}
	ctx, cancel := context.WithTimeout(ctx, tunnelTimeout)
	defer cancel()
	var pods corev1.PodList
	for _, namespace := range []string{"", h.names.Namespace} {
		// Version 0 is answered from the API server's cache, and so not by the etcd that may be in trouble.
		cached := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		if err := h.client.List(ctx, &pods, cached, client.MatchingFields{"status.podIP": address}); !apierrors.IsForbidden(err) {
			break
		}
	}
	found := holder{asked: time.Now()}
	if i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodPending
	}); i >= 0 {
		pod := &pods.Items[i]
		if found.name = pod.Namespace + "/" + pod.Name; pod.Spec.HostNetwork {
			found.name = "node/" + pod.Spec.NodeName
		}
	}
	h.holders[address] = found
	return found.name
}
