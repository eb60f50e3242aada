package platform

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
)

const (
	// patience is how long a pod may take over what normally needs no time, such as being made or finding
	// a node, before status says why. It also lets a node be vacated before a successor counts as crowded.
	patience = 8 * time.Second
	// startPatience is how long a new pod's agent may take to answer.
	startPatience = 30 * time.Second
	// controllerPatience is how long Kubernetes' controllers may do nothing. After an outage of the API server, each
	// watch waits up to a minute before it tries again, and may have to try twice.
	controllerPatience = 3 * time.Minute
	// cloudPatience allows for a cloud bringing a node, a volume or a certificate. It is a Deployment's deadline too.
	cloudPatience = 10 * time.Minute
)

// evidence is what it takes, beside a home's objects, to say why it does not run.
type evidence struct {
	now          time.Time
	podlessSince time.Time
	// warning returns the latest complaint about an object, or nothing.
	warning func(about client.Object) string
}

var starting = plan.Problem{Message: "its pod is starting", Passing: true}

func problem(kind plan.ProblemKind, format string, args ...any) plan.Problem {
	return plan.Problem{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// problem says why Kubernetes does not run a home's pod.
func (s *snapshot) problem(h *home, e evidence) plan.Problem {
	switch pod := h.pod; {
	case h.Parked || h.set == nil || terminating(pod) || ready(pod):
		return plan.Problem{}
	case pod == nil:
		return whyNoPod(h, e)
	case pod.Spec.NodeName == "":
		return s.placementProblem(h, e)
	}
	for _, container := range slices.Concat(h.pod.Status.InitContainerStatuses, h.pod.Status.ContainerStatuses) {
		if found := s.containerProblem(h, &container); found.Message != "" {
			return found
		}
	}
	if h.node != nil && slices.ContainsFunc(h.node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable }) {
		return problem(plan.NoProblem, "its node %s is unreachable", h.node.Name)
	}
	switch age, pending := e.now.Sub(h.pod.CreationTimestamp.Time), h.pod.Status.Phase == corev1.PodPending; {
	case pending && age >= patience && (age >= startPatience || e.warning(h.pod) != ""):
		return plan.Problem{Kind: plan.Stuck, Message: cmp.Or(e.warning(h.pod), starting.Message), Passing: age < cloudPatience}
	case age < startPatience:
		return starting
	}
	return plan.Problem{}
}

func whyNoPod(h *home, e evidence) plan.Problem {
	waited := e.now.Sub(e.podlessSince)
	if waited < patience {
		return starting
	}
	complaint := cmp.Or(h.refusal, e.warning(h.set))
	// Where a pod would be let in now, the controller's complaint may date from an outage.
	if waited < controllerPatience && (complaint == "" || h.admitted) {
		return plan.Problem{Kind: plan.BadTemplate, Message: "Kubernetes has yet to make its pod", Passing: true}
	}
	return problem(plan.BadTemplate, "its pod cannot be made: %s", cmp.Or(complaint, "the StatefulSet controller does not say why, so check that kube-controller-manager runs"))
}

func (s *snapshot) placementProblem(h *home, e evidence) plan.Problem {
	waited := e.now.Sub(h.pod.CreationTimestamp.Time)
	if waited < patience {
		return starting
	}
	found := whyUnplaced(h, e)
	found.Passing = waited < cloudPatience
	if found.Kind != plan.Stuck && s.bindsAtOnce(h.claim) && volumeAffinity.MatchString(found.Message) {
		found.Message = fmt.Sprintf("the class %q makes a volume before its pod has a zone; use one with volumeBindingMode WaitForFirstConsumer: %s", className(h.claim), found.Message)
		// No node that is added can be in both the volume's zone and the member's.
		found.Passing = found.Passing && len(s.Document.Spec.Placement.Zones) == 0
	}
	return found
}

// volumeAffinity has the scheduler's words before and since Kubernetes 1.33.
var volumeAffinity = regexp.MustCompile(`volume node affinity|PersistentVolume's node affinity`)

func whyUnplaced(h *home, e evidence) plan.Problem {
	scheduled := podCondition(h.pod, corev1.PodScheduled)
	// The scheduler goes on to say why preemption does not help either.
	verdict, _, _ := strings.Cut(scheduled.Message, " preemption:")
	verdict = strings.TrimSuffix(verdict, " no new claims to deallocate,")
	noNode := scheduled.Reason == corev1.PodReasonUnschedulable && !strings.Contains(verdict, "unbound immediate")
	switch {
	// The scheduler tries this rule last, so a node that fails it has passed all the others.
	case noNode && strings.Contains(verdict, "anti-affinity"):
		return problem(plan.Crowded, "each member needs a node of its own, unless spec.shareNodes is set: %s", verdict)
	case noNode:
		return problem(plan.Unplaceable, "%s", verdict)
	case h.claim == nil || h.claim.Status.Phase == corev1.ClaimBound:
		return problem(plan.Stuck, "its pod waits for the scheduler")
	}
	return problem(plan.Unplaceable, "its claim is not bound: %s", cmp.Or(e.warning(h.claim), fmt.Sprintf("nothing has provided a volume of the class %q", className(h.claim))))
}

func (s *snapshot) containerProblem(h *home, container *corev1.ContainerStatus) plan.Problem {
	if cause := pullFailure(container); cause != "" {
		return problem(plan.BadTemplate, "%s", cause)
	}
	waiting := cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{})
	if waiting.Reason == "CreateContainerConfigError" {
		return problem(plan.BadTemplate, "the container %s cannot be made: %s", container.Name, waiting.Message)
	}
	var cause string
	switch exit := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); {
	case waiting.Reason == "CreateContainerError" || waiting.Reason == "RunContainerError":
		cause = waiting.Message
	case container.State.Running == nil && container.RestartCount > 0 && exit != nil && exit.ExitCode != 0:
		lines := strings.Split(strings.TrimSpace(exit.Message), "\n")
		cause = strings.TrimSpace(fmt.Sprintf("%s, exit code %d. %s", exit.Reason, exit.ExitCode, lines[len(lines)-1]))
	default:
		return plan.Problem{}
	}
	kind := plan.BadTemplate
	if s.runsElsewhere(h) {
		kind = plan.Stuck
	}
	return problem(kind, "the container %s keeps failing: %s", container.Name, cause)
}

func pullFailure(container *corev1.ContainerStatus) string {
	waiting := container.State.Waiting
	if waiting == nil || !slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, waiting.Reason) {
		return ""
	}
	return fmt.Sprintf("the image %s cannot be pulled (%s)", container.Image, waiting.Message)
}

// runsElsewhere reports whether a pod like the home's is ready, which puts the fault in its node or disk.
func (s *snapshot) runsElsewhere(h *home) bool {
	same := func(other *home, key string) bool { return other.pod.Annotations[key] == h.pod.Annotations[key] }
	return slices.ContainsFunc(s.homes, func(other *home) bool {
		return ready(other.pod) && same(other, manifest.AnnotationDigest) && same(other, manifest.AnnotationResources)
	})
}
