//go:build e2e && soak && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/test/campaign"
)

func (c *cluster) desk(program string) *campaign.Desk {
	return &campaign.Desk{T: c.t, Command: func(ctx context.Context, args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, program, append([]string{"--namespace=" + c.Namespace}, args...)...)
	}}
}

func (s *siege) changes() []campaign.Change {
	verb := s.desk.Verb
	return append(s.desk.Habits(s.etcd),
		verb("restart", "restart"), verb("defragment", "defrag", "--timeout=30s"), verb("renew certificates", "certs", "rotate"),
		verb("take a snapshot", "backup", "now"),
		campaign.Change{Name: "scale", Start: func(random *rand.Rand, _ memberStatus) {
			s.admin.Try([]string{"scale", "etcd/main", fmt.Sprint("--replicas=", 3+2*random.IntN(2))})
		}},
		campaign.Change{Name: "change the users", Start: func(random *rand.Rand, _ memberStatus) {
			users := fmt.Sprintf(`{"spec": {"auth": {"users": [{"name": "app-%d", "permissions": [{"prefix": "/app/"}]}]}}}`, random.IntN(3))
			s.admin.Try([]string{"patch", "etcd/main", "--type=merge", "--patch", users})
		}},
		campaign.Change{Name: "replace a member", Start: func(_ *rand.Rand, m memberStatus) { s.desk.Try([]string{"member", "replace", m.Name}) }},
		campaign.Change{Name: "drain a member", Start: func(_ *rand.Rand, m memberStatus) {
			s.desk.Try([]string{"member", "drain", m.Name, "--for=5s", "--timeout=20s"})
		}},
	)
}

func (s *siege) rewinds() []campaign.Rewind {
	return []campaign.Rewind{s.desk.Restore(), s.desk.Recover(func(lost []memberStatus) {
		for _, m := range lost {
			s.loseVolume(m)
		}
		killEverywhere(s.t, "etcd")
	})}
}

// leaks finds what was made for a member that has left. A claim that is set aside is kept on purpose.
func (s *siege) leaks(ctx context.Context) error {
	now, err := s.look(ctx)
	for _, list := range []client.ObjectList{&corev1.PersistentVolumeClaimList{}, &corev1.PodList{}, &corev1.ServiceList{}, &appsv1.StatefulSetList{}} {
		err = errors.Join(err, kube.List(ctx, list, client.InNamespace(s.Namespace), client.MatchingLabels(s.Selector())))
		err = errors.Join(err, meta.EachListItem(list, func(item runtime.Object) error {
			labels := item.(client.Object).GetLabels()
			owner := labels[manifest.LabelMember]
			if owner == "" || labels[manifest.LabelSetAside] != "" || slices.ContainsFunc(now.Members, func(m memberStatus) bool { return m.Name == owner }) {
				return nil
			}
			return fmt.Errorf("a %T of %s is left over", item, owner)
		}))
	}
	return err
}

func (s *siege) drill(store string, use func(*clientv3.Client) error) error {
	drill := s.named(fmt.Sprint("drill-", rand.Uint32()))
	drill.apply(fmt.Sprintf("replicas: 1, restoreFrom: %s, backup: %[1]s", store))
	defer drill.kubectl("delete", "etcd", drill.Cluster)
	ended := drill.await("a drill to serve or stall", func(now status) bool {
		return isReady(now) || meta.IsStatusConditionTrue(now.Conditions, v1alpha1.ConditionStalled)
	})
	if !isReady(ended) {
		return fmt.Errorf("a drill stalls: %s", ended.Conditions[0].Message)
	}
	etcd := drill.dial(ended.Members[0].ClientURL)
	defer etcd.Close()
	if err := use(etcd); err != nil {
		return err
	}
	_, err := drill.try("quorate", "backup", "now", drill.Cluster)
	return err
}
