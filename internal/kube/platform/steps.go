package platform

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/ledger"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// vacateLimit is how long a discarded home's pod is waited for. One on a dead node never goes.
const vacateLimit = 15 * time.Second

// UpdateRoster implements coordinate.Platform. The next Align makes the objects of any new home.
func (p *Platform) UpdateRoster(ctx context.Context, edit func(*plan.Roster)) error {
	return p.editLedger(ctx, func(l *ledger.Ledger) { edit(&l.Roster) })
}

// Retire marks a home as leaving, for a person who has named it.
func (p *Platform) Retire(ctx context.Context, name member.Name) error {
	return ledger.Update(ctx, p.Live, p.names, func(l *ledger.Ledger) error {
		h := l.Home(name)
		if h == nil {
			return fmt.Errorf("the cluster has no member named %s; `quorate status` lists them", name)
		}
		h.Retiring = true
		return nil
	})
}

// Discard implements coordinate.Platform. The ledger's record goes last, so that a Discard that is
// cut short is taken again.
func (p *Platform) Discard(ctx context.Context, name member.Name) error {
	h, err := p.last.home(name)
	if err != nil {
		return err
	}
	if !h.Retiring {
		return agentapi.Refuse("%s is not marked as leaving", name)
	}
	if err := errors.Join(
		removeOwn[appsv1.StatefulSet](ctx, p, string(name)),
		removeOwn[corev1.Service](ctx, p, string(name)),
		p.setAside(ctx, h),
	); err != nil {
		return err
	}
	if h.pod != nil {
		if !terminating(h.pod) {
			if err := p.remove(ctx, h.pod); err != nil {
				return err
			}
		}
		p.shutDown(ctx, []*corev1.Pod{h.pod})
		// Until the pod has gone, its node looks taken to the next successor.
		if !terminating(h.pod) || terminatingFor(h.pod) < vacateLimit {
			return agentapi.Refuse("the pod %s is stopping", h.pod.Name)
		}
	}
	if err := removeOwn[corev1.Secret](ctx, p, manifest.CertificatesName(name)); err != nil {
		return err
	}
	return p.editLedger(ctx, func(l *ledger.Ledger) { l.Forget(name) })
}

func terminatingFor(pod *corev1.Pod) time.Duration {
	elapsed := time.Since(pod.DeletionTimestamp.Time)
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		elapsed += time.Duration(*grace) * time.Second
	}
	return elapsed
}

func removeOwn[T any, P object[T]](ctx context.Context, p *Platform, name string) error {
	found, err := findOwn[T, P](ctx, p.Live, p.names, name)
	if found == nil {
		return err
	}
	return p.remove(ctx, found)
}

// setAside keeps a claim under a label. One that never had a volume holds nothing to keep.
func (p *Platform) setAside(ctx context.Context, h *home) error {
	switch {
	case h.claim == nil || h.claim.Labels[manifest.LabelSetAside] != "":
		return nil
	case h.claim.Spec.VolumeName == "":
		return p.remove(ctx, h.claim)
	}
	marked := h.claim.DeepCopy()
	marked.Labels[manifest.LabelSetAside] = "true"
	if err := client.IgnoreNotFound(p.Live.Patch(ctx, marked, client.MergeFrom(h.claim))); err != nil {
		return fmt.Errorf("set aside the claim %s: %w", h.Name, err)
	}
	return nil
}

// Park implements coordinate.Platform. Align scales a parked home's StatefulSet to zero, and only a
// pod that is then terminating is shut down, so no pod is left running with etcd stopped.
func (p *Platform) Park(ctx context.Context, _ coordinate.Survey, names []member.Name) error {
	var stopping []*corev1.Pod
	marked := true
	for _, h := range p.last.homes {
		marked = marked && h.Parked
		if h.Parked && terminating(h.pod) {
			stopping = append(stopping, h.pod)
		}
	}
	if !marked {
		return p.setParked(ctx, names, true)
	}
	p.shutDown(ctx, stopping)
	return agentapi.Refuse("the pods are stopping")
}

// Wake implements coordinate.Platform.
func (p *Platform) Wake(ctx context.Context, _ coordinate.Survey, names []member.Name) error {
	return p.setParked(ctx, names, false)
}

func (p *Platform) setParked(ctx context.Context, names []member.Name, parked bool) error {
	if err := p.checkGeneration(ctx); err != nil {
		return err
	}
	return p.editLedger(ctx, func(l *ledger.Ledger) {
		for i := range l.Homes {
			if slices.Contains(names, l.Homes[i].Name) {
				l.Homes[i].Parked = parked
			}
		}
	})
}

// Dismiss spares the terminating pods of a deleted cluster their wait for a turn that cannot come.
// It reports whether any pod remains. With no finalizer, a deletion never depends on the operator.
func (p *Platform) Dismiss(ctx context.Context) (remaining bool, err error) {
	p.last = nil
	var list corev1.PodList
	if err := p.Cache.List(ctx, &list, client.InNamespace(p.names.Namespace), client.MatchingLabels(p.names.Selector())); err != nil {
		return false, fmt.Errorf("list the cluster's pods: %w", err)
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		if terminating(&list.Items[i]) {
			pods = append(pods, &list.Items[i])
		}
	}
	if p.pool == nil && len(pods) > 0 {
		authority, err := p.loadAuthority(ctx, p.Cache)
		if err = errors.Join(err, p.trust(authority)); err != nil {
			return true, err
		}
	}
	p.shutDown(ctx, pods)
	return len(list.Items) > 0, p.withdrawAll(ctx)
}

// shutDown does its best. An agent that it misses stops by itself before its grace period ends.
func (p *Platform) shutDown(ctx context.Context, pods []*corev1.Pod) {
	var group sync.WaitGroup
	for _, pod := range pods {
		if agent, ok := p.agent(ctx, pod); ok {
			group.Go(func() { _ = agentapi.Send(ctx, agent, agentapi.Shutdown, member.ShutdownOrder{}) })
		}
	}
	group.Wait()
}
