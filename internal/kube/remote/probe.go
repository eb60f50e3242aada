package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/kube/manifest"
)

// Probe implements cluster.Handle. The traffic comes from a pod and goes through the client Service, as an
// application's does. A port-forward would pin it to one member.
func (h *handle) Probe(ctx context.Context, options load.Options) (func(context.Context) (load.Result, error), error) {
	ctx, cancel := context.WithTimeout(ctx, probeStartLimit)
	defer cancel()
	pod, err := h.createProbePod(ctx, options)
	if err != nil {
		return nil, err
	}
	remove := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		if err := client.IgnoreNotFound(h.client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})); err != nil {
			return fmt.Errorf("delete the probe pod %s: %w", pod.Name, err)
		}
		return nil
	}
	probe, err := h.awaitProbe(ctx, pod)
	if err != nil {
		return nil, errors.Join(err, remove(ctx))
	}
	return func(ctx context.Context) (load.Result, error) {
		result, err := probe.finish()
		return result, errors.Join(err, remove(ctx))
	}, nil
}

func (h *handle) createProbePod(ctx context.Context, options load.Options) (*corev1.Pod, error) {
	document, err := h.stored(ctx)
	if err != nil {
		return nil, err
	}
	var members corev1.PodList
	if err := h.client.List(ctx, &members, client.InNamespace(h.names.Namespace), client.MatchingLabels(h.names.Selector())); err != nil {
		return nil, fmt.Errorf("list the members' pods: %w", err)
	}
	if len(members.Items) == 0 {
		return nil, errors.New("the cluster has no running member to send traffic to")
	}
	args := []string{probeVerb, fmt.Sprint("--writers=", options.Writers), fmt.Sprint("--pause=", options.Pause)}
	if options.ValueSize > 0 { // The members' image may be older than the flag.
		args = append(args, fmt.Sprint("--value-size=", options.ValueSize), fmt.Sprint("--large-writes=", options.LargeWrites))
	}
	pod, err := manifest.For(document, manifest.Settings{}).ProbePod(&members.Items[0].Spec, args...)
	if err == nil {
		err = h.client.Create(ctx, pod)
	}
	if err != nil {
		return nil, fmt.Errorf("make the probe pod: %w", err)
	}
	return pod, nil
}

// probeClient is the connection to a probe pod.
type probeClient struct {
	net.Conn
	answers *json.Decoder
}

func (h *handle) awaitProbe(ctx context.Context, pod *corev1.Pod) (*probeClient, error) {
	var probe *probeClient
	err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		if err := h.client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil || pod.Status.Phase == corev1.PodPending {
			return false, err
		}
		if pod.Status.Phase != corev1.PodRunning {
			return false, errors.New("it has ended")
		}
		conn, err := h.tunnels.dial(ctx, "tcp", h.tunnels.address(ctx, pod, probePort))
		if err != nil {
			return false, h.tunnels.refusal()
		}
		probe = &probeClient{Conn: conn, answers: json.NewDecoder(conn)}
		message, err := probe.receive(callTimeout)
		switch {
		case err != nil: // It does not listen yet.
			return false, conn.Close()
		case message.Error != "":
			return false, errors.Join(errors.New(message.Error), conn.Close())
		}
		return true, nil
	})
	if err != nil {
		return nil, fmt.Errorf("start the probe pod %s (%s): %w", pod.Name, podTrouble(pod), err)
	}
	return probe, nil
}

func podTrouble(pod *corev1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return waiting.Reason + " " + waiting.Message
		}
		if ended := container.State.Terminated; ended != nil {
			return ended.Reason + " " + ended.Message
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Message != "" {
			return condition.Message
		}
	}
	return string(pod.Status.Phase)
}

func (p *probeClient) receive(limit time.Duration) (probeMessage, error) {
	var message probeMessage
	if err := p.SetDeadline(time.Now().Add(limit)); err != nil {
		return message, err
	}
	err := p.answers.Decode(&message)
	return message, err
}

func (p *probeClient) finish() (load.Result, error) {
	defer p.Close()
	// A pod that was stopped has sent its result already, so a failed write is no reason not to read.
	_ = p.SetDeadline(time.Now().Add(callTimeout))
	_, _ = p.Write([]byte{'\n'})
	message, err := p.receive(3 * callTimeout)
	if err != nil {
		return load.Result{}, fmt.Errorf("the probe pod gave no result: %w", err)
	}
	if message.Error != "" {
		return message.Result, errors.New(message.Error)
	}
	return message.Result, nil
}
