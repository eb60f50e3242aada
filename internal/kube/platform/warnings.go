package platform

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// warningsLast is how long an answer about one object is reused.
const warningsLast = 10 * time.Second

// warnings reads Events, the only place where Kubernetes says why a pod was not made, a claim was not
// bound or a volume was not mounted. They are too many to cache, and are needed only when a member is stuck.
type warnings struct {
	since time.Time
	found map[types.UID]string
}

func (w *warnings) about(ctx context.Context, live client.Reader, subject client.Object, now time.Time) string {
	if now.Sub(w.since) > warningsLast {
		w.since, w.found = now, map[types.UID]string{}
	}
	message, known := w.found[subject.GetUID()]
	if known {
		return message
	}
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
	w.found[subject.GetUID()] = message
	return message
}
