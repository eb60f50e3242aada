//go:build bench && linux

package fleet

import (
	"context"
	"fmt"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// restarts are counted where pods end and begin, and so owe nothing to the operator's own sums.
type restarts struct {
	mu sync.Mutex
	// ending has the pods that have been seen to end.
	ending map[types.UID]bool
	// begun counts by cluster. away counts by node, and rolling has the clusters between a first restart and the end of a third.
	begun   map[int]int
	away    map[string]int
	rolling map[int]bool
	// down has the clusters with a member that did not come back.
	down                            map[int]bool
	mostAway, mostRolling, mostDown int
}

// begin reports false for a pod that it knows.
func (r *restarts) begin(pod *corev1.Pod, cluster int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending[pod.UID] {
		return false
	}
	r.ending[pod.UID] = true
	r.begun[cluster]++
	r.away[pod.Spec.NodeName]++
	r.rolling[cluster] = true
	r.mostAway, r.mostRolling = max(r.mostAway, r.away[pod.Spec.NodeName]), max(r.mostRolling, len(r.rolling))
	return true
}

func (r *restarts) end(pod *corev1.Pod, cluster int, serves bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.away[pod.Spec.NodeName]--
	if !serves || r.down[cluster] || r.begun[cluster]%replicas == 0 {
		delete(r.rolling, cluster)
	}
	if delete(r.down, cluster); !serves {
		r.down[cluster] = true
	}
	r.mostDown = max(r.mostDown, len(r.down))
}

// tally is what restarts has seen since the last.
type tally struct{ members, clusters, mostAway, mostRolling, mostDown int }

func (r *restarts) take() tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := tally{clusters: len(r.begun), mostAway: r.mostAway, mostRolling: r.mostRolling, mostDown: r.mostDown}
	for _, count := range r.begun {
		t.members += count
	}
	r.begun, r.mostAway, r.mostRolling, r.mostDown = map[int]int{}, 0, 0, 0
	return t
}

// runFakeControllers does what Kubernetes' controllers and kubelets would in a rollout, until ctx ends.
func (f *fleet) runFakeControllers(ctx context.Context) *restarts {
	r := &restarts{ending: map[types.UID]bool{}, begun: map[int]int{}, away: map[string]int{}, rolling: map[int]bool{}, down: map[int]bool{}}
	check := func(err error) {
		if err != nil && ctx.Err() == nil {
			f.b.Error(err)
		}
	}
	setStatus := func(o client.Object, fields string) {
		patch := fmt.Appendf(nil, `{"status": {"observedGeneration": %d%s}}`, o.GetGeneration(), fields)
		check(f.kube.Status().Patch(ctx, o, client.RawPatch(types.MergePatchType, patch)))
	}
	watch(ctx, f, func(set *appsv1.StatefulSet) {
		if set.Generation > max(1, set.Status.ObservedGeneration) {
			go setStatus(set.DeepCopy(), "")
		}
	})
	watch(ctx, f, func(budget *policyv1.PodDisruptionBudget) {
		if budget.Status.DisruptionsAllowed == 0 { // The operator must keep to one member at a time by itself.
			setStatus(budget.DeepCopy(), `, "disruptionsAllowed": 1000`)
		}
	})
	watch(ctx, f, func(pod *corev1.Pod) {
		var cluster, ordinal int
		if _, err := fmt.Sscanf(pod.Name, "c%d-%d-0", &cluster, &ordinal); err != nil || pod.DeletionTimestamp == nil || !r.begin(pod, cluster) {
			return
		}
		go func() {
			f.agents.at(addressOf(cluster, ordinal)).setDead(true)
			check(f.kube.Delete(ctx, pod, client.GracePeriodSeconds(0)))
			check(f.runFakePod(ctx, cluster, ordinal, func(serves bool) { r.end(pod, cluster, serves) }))
		}()
	})
	return r
}
