package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/kube/manifest"
)

const (
	logLines  = 5000
	maxEvents = 5000
)

// Evidence implements cluster.Handle. It takes the pods' status and not their spec, whose environment may hold anything.
func (h *handle) Evidence(ctx context.Context) (cluster.Evidence, error) {
	files := cluster.Evidence{}
	var members, operators corev1.PodList
	missing := errors.Join(h.addEvents(ctx, files), h.client.List(ctx, &members, client.InNamespace(h.names.Namespace), client.MatchingLabels(h.names.Selector())))
	if stored, err := h.stored(ctx); err == nil && stored.Status.OperatorLease != "" {
		namespace, _, _ := strings.Cut(stored.Status.OperatorLease, "/")
		missing = errors.Join(missing, h.client.List(ctx, &operators, client.InNamespace(namespace), client.MatchingLabels{manifest.LabelName: manifest.OperatorName}))
	}
	core, err := typedcorev1.NewForConfig(h.config)
	if err != nil {
		return files, errors.Join(missing, err)
	}
	for _, pod := range slices.Concat(members.Items, operators.Items) {
		files["pods/"+pod.Name+".yaml"], _ = yaml.Marshal(pod.Status)
		for _, container := range pod.Status.ContainerStatuses {
			if container.Name != v1alpha1.MemberContainer && pod.Labels[manifest.LabelName] != manifest.OperatorName {
				continue // A user's sidecar.
			}
			missing = errors.Join(missing, addLog(ctx, files, core.Pods(pod.Namespace), pod.Name, corev1.PodLogOptions{Container: container.Name}))
			if container.RestartCount > 0 {
				missing = errors.Join(missing, addLog(ctx, files, core.Pods(pod.Namespace), pod.Name, corev1.PodLogOptions{Container: container.Name, Previous: true}))
			}
		}
	}
	return files, missing
}

func addLog(ctx context.Context, files cluster.Evidence, pods typedcorev1.PodInterface, pod string, options corev1.PodLogOptions) error {
	name := "logs/" + pod + ".log"
	if options.TailLines = new(int64(logLines)); options.Previous {
		name = "logs/" + pod + ".previous.log"
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout/3)
	defer cancel()
	stream, err := pods.GetLogs(pod, &options).Stream(ctx)
	if err == nil {
		defer stream.Close()
		files[name], err = io.ReadAll(io.LimitReader(stream, cluster.MaxLog))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (h *handle) addEvents(ctx context.Context, files cluster.Evidence) error {
	var events corev1.EventList
	if err := h.client.List(ctx, &events, client.InNamespace(h.names.Namespace), client.Limit(maxEvents)); err != nil {
		return fmt.Errorf("events: %w", err)
	}
	var lines []string
	for _, event := range events.Items {
		if about := event.InvolvedObject; about.Name == h.names.Cluster || strings.HasPrefix(about.Name, h.names.Prefix+"-") {
			lines = append(lines, fmt.Sprintf("%s %s %s/%s %s: %s\n", event.CreationTimestamp.UTC().Format(time.RFC3339), event.Type, about.Kind, about.Name, event.Reason, event.Message))
		}
	}
	slices.Sort(lines)
	files["events.txt"] = []byte(strings.Join(lines, ""))
	return nil
}
