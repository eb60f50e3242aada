package platform

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// trialLimit is how long a trial that says nothing holds up an update. It allows for a slow pull.
const trialLimit = 10 * time.Minute

func (s *snapshot) getsNewImages(h *home) bool {
	return h.pod != nil && h.pod.Annotations[manifest.AnnotationImages] != s.Images()
}

// proveImages passes once a member's next images have run on its node, so that no healthy member is
// stopped for an image that is missing, nor kept down by a pull. Where a quota or a full node leaves no
// room for the trial, it passes too: the rollout still stops at the first member that does not come back.
func (p *Platform) proveImages(ctx context.Context, h *home) error {
	s := p.last
	if !s.getsNewImages(h) {
		return nil
	}
	trial, err := find[corev1.Pod](ctx, p.Live, p.key(manifest.TrialName(h.Name)))
	switch {
	case err != nil:
		return err
	case trial != nil && trial.Labels[manifest.LabelTrial] != s.Prefix:
		return nil // A stranger has the name.
	case trial != nil && (terminating(trial) || trial.Annotations[manifest.AnnotationImages] != s.Images()):
		return agentapi.Refuse("an earlier trial of images is ending")
	case trial != nil:
		return judgeTrial(trial, time.Now())
	}
	if err := p.startTrial(ctx, h); refused(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, other := range s.homes {
		if other != h && ready(other.pod) && s.getsNewImages(other) {
			_ = p.startTrial(ctx, other) // Only a head start: each is tried again at its member's turn.
		}
	}
	return pulling(h.pod)
}

func pulling(pod *corev1.Pod) error {
	return agentapi.Refuse("the new images are being tried on the node %s", pod.Spec.NodeName)
}

func (p *Platform) startTrial(ctx context.Context, h *home) error {
	trial, err := p.last.TrialPod(h.Name, h.pod)
	if err == nil {
		err = client.IgnoreAlreadyExists(p.Live.Create(ctx, trial))
	}
	if err != nil {
		return fmt.Errorf("try the next images of %s: %w", h.Name, err)
	}
	return nil
}

func judgeTrial(trial *corev1.Pod, now time.Time) error {
	done := len(trial.Status.ContainerStatuses) > 0
	for _, container := range trial.Status.ContainerStatuses {
		cause, onlyPulled := pullFailure(&container), strings.HasPrefix(container.Name, manifest.PullPrefix)
		unmade := container.State.Waiting != nil && strings.HasPrefix(container.State.Waiting.Reason, "CreateContainer")
		done = done && (container.State.Terminated != nil || onlyPulled && unmade)
		if exit := container.State.Terminated; exit != nil && !onlyPulled && (exit.Reason == "Error" || exit.Reason == "StartError") {
			cause = fmt.Sprintf("the image %s does not run (%s)", container.Image, cmp.Or(strings.TrimSpace(exit.Message), fmt.Sprint("exit code ", exit.ExitCode)))
		}
		if cause != "" {
			return stall(ReasonImageUnusable, "on the node %s, %s. No member is stopped for it; correct or revert the spec, or delete the pod %s to try again now", trial.Spec.NodeName, cause, trial.Name)
		}
	}
	if done || finished(trial) || now.Sub(trial.CreationTimestamp.Time) > trialLimit {
		return nil
	}
	return pulling(trial)
}

// alignTrial removes a trial of images that the member is no longer to get.
func (p *Platform) alignTrial(ctx context.Context, h *home) error {
	s := p.last
	trial, err := find[corev1.Pod](ctx, p.Cache, p.key(manifest.TrialName(h.Name)))
	if trial == nil || terminating(trial) || trial.Labels[manifest.LabelTrial] != s.Prefix {
		return err
	}
	if s.getsNewImages(h) && trial.Annotations[manifest.AnnotationImages] == s.Images() {
		return nil
	}
	return p.remove(ctx, trial)
}
