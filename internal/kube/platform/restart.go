package platform

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	poll "k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// instance returns the home whose pod a step names.
func (s *snapshot) instance(name member.Name, run member.RunID) (*home, error) {
	h, err := s.home(name)
	if err == nil && (h.pod == nil && run != "" || h.pod != nil && member.RunID(h.pod.UID) != run) {
		return nil, agentapi.Refuse("%s has another pod by now", name)
	}
	return h, err
}

// Restart implements coordinate.Platform. A member that is refused its eviction keeps its old template,
// so that a node drain meanwhile cannot update it out of turn.
func (p *Platform) Restart(ctx context.Context, seen coordinate.Survey, step plan.Restart) error {
	s := p.last
	h, err := s.instance(step.Name, step.Instance)
	if err != nil {
		return err
	}
	evicts := step.Healthy && h.pod != nil
	if described, _ := seen.Observation.Home(h.Name); evicts || h.pod != nil && described.Report != nil && described.Report.Running {
		if err := p.proveAdmission(ctx, h); err != nil {
			return err
		}
	}
	if evicts {
		if err := p.proveImages(ctx, h); err != nil {
			return err
		}
		if err := p.evict(ctx, h.pod, metav1.DryRunAll); err != nil {
			return err
		}
	}
	if err := p.editStatefulSet(ctx, h, func(set *appsv1.StatefulSet) error { return s.ShapeStatefulSet(set, h.Name, h.zone()) }); err != nil || h.pod == nil {
		return err
	}
	if err := p.awaitStatefulSetController(ctx, h.Name); err != nil {
		return err
	}
	if evicts {
		return p.evict(ctx, h.pod)
	}
	return p.remove(ctx, h.pod)
}

// editStatefulSet checks the spec once more: a survey's calls to agents can take seconds.
func (p *Platform) editStatefulSet(ctx context.Context, h *home, edit func(*appsv1.StatefulSet) error) error {
	if err := p.checkGeneration(ctx); err != nil {
		return err
	}
	_, err := write(ctx, p, wanted[*appsv1.StatefulSet]{name: string(h.Name), member: h.Name, shape: func(set *appsv1.StatefulSet) error {
		if isNew(set) {
			return agentapi.Refuse("%s has no StatefulSet yet", h.Name)
		}
		return edit(set)
	}})
	if apierrors.IsConflict(err) {
		return agentapi.Refuse("the StatefulSet of %s has just changed", h.Name)
	}
	return err
}

func (p *Platform) checkGeneration(ctx context.Context) error {
	document, err := find[v1alpha1.EtcdCluster](ctx, p.Live, p.key(p.names.Cluster))
	if err == nil && (document == nil || document.UID != p.last.Document.UID || document.Generation != p.last.Document.Generation) {
		return agentapi.Refuse("the spec has changed since this was planned")
	}
	return err
}

// awaitStatefulSetController makes sure that the next pod is made, and from the template that is stored.
func (p *Platform) awaitStatefulSetController(ctx context.Context, name member.Name) error {
	err := poll.PollUntilContextTimeout(ctx, 25*time.Millisecond, time.Second, true, func(ctx context.Context) (bool, error) {
		set, err := find[appsv1.StatefulSet](ctx, p.Live, p.key(string(name)))
		return set != nil && set.Status.ObservedGeneration >= set.Generation, err
	})
	if poll.Interrupted(err) {
		return agentapi.Refuse("the StatefulSet controller has not seen the new template of %s", name)
	}
	return err
}

func (p *Platform) evict(ctx context.Context, pod *corev1.Pod, dryRun ...string) error {
	err := p.Live.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}, DryRun: dryRun},
	})
	switch {
	case apierrors.IsTooManyRequests(err):
		return agentapi.Refuse("the disruption budget does not allow evicting %s", pod.Name)
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		return agentapi.Refuse("the pod %s has just gone", pod.Name)
	case err != nil:
		return fmt.Errorf("evict %s: %w", pod.Name, err)
	}
	return nil
}

// Resize implements coordinate.Platform. What Kubernetes will not change in place is marked on the pod,
// and then takes a restart.
func (p *Platform) Resize(ctx context.Context, _ coordinate.Survey, step plan.Resize) error {
	s := p.last
	h, err := s.instance(step.Name, step.Instance)
	if err != nil {
		return err
	}
	resources := s.Resources(h.set)
	stamp := manifest.ResourcesStamp(resources)
	if h.pod.Annotations[manifest.AnnotationResources] == stamp || manifest.HasResources(&h.pod.Spec, resources) {
		return agentapi.Refuse("the kubelet is still resizing %s", h.Name)
	}
	// No stamp may stand while it is unknown which resources the pod has.
	if err := p.annotatePod(ctx, h.pod, map[string]string{manifest.AnnotationResources: "", annotationResized: "true"}); err != nil {
		return err
	}
	container := slices.IndexFunc(h.pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == v1alpha1.MemberContainer })
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": h.pod.UID},
		{"op": "add", "path": fmt.Sprintf("/spec/containers/%d/resources", container), "value": resources},
	})
	if err != nil {
		return fmt.Errorf("resize %s: %w", h.Name, err)
	}
	switch err := p.Live.SubResource("resize").Patch(ctx, h.pod.DeepCopy(), client.RawPatch(types.JSONPatchType, patch)); {
	case apierrors.IsInvalid(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		return p.annotatePod(ctx, h.pod, map[string]string{annotationResizeRefused: stamp})
	case err != nil:
		return fmt.Errorf("resize %s: %w", h.Name, err)
	}
	// Align gives the StatefulSet the resources that its pod is stamped with.
	return p.annotatePod(ctx, h.pod, map[string]string{manifest.AnnotationResources: stamp})
}

func (p *Platform) annotatePod(ctx context.Context, pod *corev1.Pod, annotations map[string]string) error {
	// A UID cannot be changed, so naming it refuses the patch to a later pod.
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {UID: pod.UID, Annotations: annotations}})
	if err == nil {
		err = p.Live.Patch(ctx, pod.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	}
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err):
		return agentapi.Refuse("the pod %s has just gone", pod.Name)
	case err != nil:
		return fmt.Errorf("annotate %s: %w", pod.Name, err)
	}
	return nil
}
