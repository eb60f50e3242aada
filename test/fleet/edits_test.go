//go:build bench && linux

package fleet

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	limits "quorate.dev/quorate/internal/core/fleet"
)

// The fake agents refuse this value of this flag, as etcd does.
const editedFlag, badValue = "log-level", "loud"

// edit gives every cluster a value of the flag, as JSON, and returns the generation that each then has.
func (f *fleet) edit(value string) (generation int64) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"etcd": {"flags": {%q: %s}}}}`, editedFlag, value))
	for cluster := range f.size {
		document := &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespaceOf(cluster), Name: clusterName(cluster)}}
		must(f.b, f.kube.Patch(f.b.Context(), document, patch))
		generation = document.Generation
	}
	return generation
}

func (f *fleet) awaitAll(generation int64, reached func(*v1alpha1.EtcdClusterStatus) bool) {
	for cluster := range f.size {
		must(f.b, f.await(cluster, func(s *v1alpha1.EtcdClusterStatus) bool { return s.ObservedGeneration >= generation && reached(s) }))
	}
}

func isDownOrWaitsForTheBudget(status *v1alpha1.EtcdClusterStatus) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	return status.ReadyReplicas < replicas || strings.Contains(ready.Message, "--max-failed-rollouts")
}

// changeAll restarts the operator at rest, with the budget spent, and in the middle of a change to every cluster.
func (f *fleet) changeAll() {
	ctx, stop := context.WithCancel(f.b.Context())
	defer stop()
	b, restarts, limit := f.b, f.runFakeControllers(ctx), limits.DefaultLimits

	f.restartOperator()
	atMost(b, "restarts-after-the-operator's", float64(restarts.take().members), 0)

	f.awaitAll(f.edit(`"`+badValue+`"`), isDownOrWaitsForTheBudget)
	f.restartOperator()
	bad := restarts.take()
	atMost(b, "members-stopped-by-a-bad-edit", float64(bad.members), float64(limit.Failures))
	if bad.mostDown != limit.Failures {
		b.Errorf("the bad edit did not spend the budget: %+v", bad)
	}
	f.awaitAll(f.edit("null"), isReady)
	atMost(b, "restarts-to-revert-it", float64(restarts.take().members), float64(bad.members))

	began, generation := time.Now(), f.edit(`"warn"`)
	f.restartOperator()
	f.awaitAll(generation, isReady)
	good := restarts.take()
	fmt.Printf("an edit of every cluster took %s: %+v\n", time.Since(began).Round(time.Second), good)
	atMost(b, "rollouts-at-once", float64(good.mostRolling), float64(limit.Rollouts))
	atMost(b, "restarts-on-one-node", float64(good.mostAway), float64(limit.RestartsPerNode))
	if good.clusters != f.size || good.members != replicas*f.size {
		b.Errorf("each member should have restarted once: %+v", good)
	}
}
