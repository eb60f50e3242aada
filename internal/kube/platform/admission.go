package platform

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/kube/manifest"
)

// annotationRetried changes to have the controller of a StatefulSet, or of a Service's endpoints, try again now, and not after its back-off of minutes.
const annotationRetried = "quorate.dev/retried"

// tryPod asks the API server whether it would let a StatefulSet's pod in. Admission comes before the check of its name.
func (p *Platform) tryPod(ctx context.Context, set *appsv1.StatefulSet) error {
	return client.IgnoreAlreadyExists(p.Live.Create(ctx, manifest.PodOf(set), client.DryRunAll))
}

func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// proveAdmission passes if the pod that would follow a member's present one can be made.
func (p *Platform) proveAdmission(ctx context.Context, h *home) error {
	if h.set == nil {
		return nil
	}
	next := h.set.DeepCopy()
	if err := p.last.ShapeStatefulSet(next, h.Name, h.zone()); err != nil {
		return err
	}
	const remedy = "No member is stopped for it; correct or revert the spec, or change what refuses it"
	switch err := p.tryPod(ctx, next); {
	case err == nil || fitsOnceFreed(err.Error(), h.pod):
	case refused(err):
		return stall(ReasonObjectRefused, "the next pod of %s would be refused: %v. %s", h.Name, err, remedy)
	default:
		return fmt.Errorf("try the next pod of %s: %w", h.Name, err)
	}
	for _, needed := range manifest.Prerequisites(&next.Spec.Template.Spec) {
		name := needed.GetName()
		if err := p.Live.Get(ctx, p.key(name), needed); apierrors.IsNotFound(err) {
			return stall(ReasonObjectRefused, "the next pod of %s needs %s, which does not exist. %s", h.Name, describe(needed, name), remedy)
		} else if err != nil {
			return fmt.Errorf("read %s: %w", describe(needed, name), err)
		}
	}
	return nil
}

// Only the message has these figures as admission left them, with defaults and injected containers.
var exceededQuota = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)`)

// fitsOnceFreed reports whether a quota refuses a pod only because the one that it follows is still counted.
func fitsOnceFreed(refusal string, old *corev1.Pod) bool {
	match := exceededQuota.FindStringSubmatch(refusal)
	if match == nil {
		return false
	}
	used, limited, freed := quantities(match[2]), quantities(match[3]), quotaUsage(old)
	for name, total := range quantities(match[1]) {
		total.Add(used[name])
		if total.Sub(freed[name]); total.Cmp(limited[name]) > 0 {
			return false
		}
	}
	return true
}

func quantities(list string) corev1.ResourceList {
	parsed := corev1.ResourceList{}
	for item := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(item, "=")
		parsed[corev1.ResourceName(name)], _ = resource.ParseQuantity(value)
	}
	return parsed
}

func quotaUsage(pod *corev1.Pod) corev1.ResourceList {
	usage := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1"), "count/pods": resource.MustParse("1")}
	for name, amount := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		usage[name], usage["requests."+name] = amount, amount
	}
	for name, amount := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		usage["limits."+name] = amount
	}
	return usage
}

// askWhyPodless is more current than the controller's Events, most of which are dropped as too frequent. Only the
// operator has the right to ask.
func (p *Platform) askWhyPodless(ctx context.Context, h *home, now time.Time) {
	if p.Settings.AgentImage == "" {
		return
	}
	const admitted = "admitted"
	answer := p.warnings.remembered("pod of "+string(h.Name), now, func() string {
		set, _ := find[appsv1.StatefulSet](ctx, p.Live, p.key(string(h.Name)))
		if set == nil {
			return ""
		}
		if err := p.tryPod(ctx, set); refused(err) {
			return err.Error()
		} else if err != nil {
			return ""
		}
		return admitted
	})
	if h.admitted = answer == admitted; !h.admitted {
		h.refusal = answer
	}
}
