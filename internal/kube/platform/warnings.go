package platform

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// warningsLast is how long an answer about one object is reused.
const warningsLast = 3 * time.Second

// warnings reads Events, the only place where Kubernetes says why a pod was not made, a claim was not
// bound or a volume was not mounted. They are too many to cache, and are needed only when a member is stuck.
type warnings struct {
	since time.Time
	found map[string]string
}

func (w *warnings) remembered(key string, now time.Time, ask func() string) string {
	if now.Sub(w.since) > warningsLast {
		w.since, w.found = now, map[string]string{}
	}
	if _, known := w.found[key]; !known {
		w.found[key] = ask()
	}
	return w.found[key]
}

func (w *warnings) about(ctx context.Context, live client.Reader, subject client.Object, now time.Time) string {
	return w.remembered(string(subject.GetUID()), now, func() (message string) {
		var events corev1.EventList
		// Without Events the account is only less exact.
		_ = live.List(ctx, &events, client.InNamespace(subject.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(subject.GetUID())})
		var latest time.Time
		for i := range events.Items {
			event := &events.Items[i]
			complains := event.Type == corev1.EventTypeWarning || event.Reason == "FailedBinding"
			if complains && event.Reason != "FailedScheduling" && !event.LastTimestamp.Time.Before(latest) {
				message, latest = event.Message, event.LastTimestamp.Time
			}
		}
		return message
	})
}
