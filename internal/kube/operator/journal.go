package operator

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	// rewordAfter is how often a warning is repeated whose reason stays and whose words change.
	rewordAfter  = time.Minute
	maxEventText = 1024
)

// entry is one thing that happened to a cluster.
type entry struct {
	kind    string // corev1.EventTypeNormal or corev1.EventTypeWarning
	reason  plan.Reason
	message string
}

// journal chooses which outcomes are news.
type journal struct {
	last entry
	at   time.Time
}

func (j *journal) news(outcome coordinate.Outcome, wasReady bool, now time.Time) (entry, bool) {
	decision := outcome.Decision
	e := entry{kind: corev1.EventTypeNormal, reason: decision.Reason, message: decision.Message}
	switch {
	case decision.Verdict == plan.Stall:
		e.kind = corev1.EventTypeWarning
	case agentapi.IsRefusal(outcome.StepError):
		return e, false
	case outcome.StepError != nil:
		e.kind, e.message = corev1.EventTypeWarning, fmt.Sprintf("%s failed, and is tried again: %v", decision.Message, outcome.StepError)
	case decision.Verdict == plan.Wait, decision.Verdict == plan.Settled && wasReady:
		return e, false
	}
	reworded := e.kind == corev1.EventTypeWarning && e.kind == j.last.kind && e.reason == j.last.reason && now.Sub(j.at) < rewordAfter
	if e == j.last || reworded {
		return e, false
	}
	j.last, j.at = e, now
	return e, true
}

// record logs each step and stall, and makes it an Event. client-go's recorders would merge or drop
// the steps of a rollout, which share a reason and come in a burst.
func (o *operator) record(ctx context.Context, s *steward, document *v1alpha1.EtcdCluster, outcome coordinate.Outcome, status v1alpha1.EtcdClusterStatus) {
	o.metrics.countStep(outcome)
	now := time.Now()
	e, isNews := s.journal.news(outcome, meta.IsStatusConditionTrue(document.Status.Conditions, v1alpha1.ConditionReady), now)
	if isNews {
		o.publish(ctx, s, document, e, now)
	}
	for i, e := range troubles(document.Status, status) {
		o.publish(ctx, s, document, e, now.Add(time.Duration(i+1)))
	}
}

// troubles are the changes in the conditions that tell of what no step shows.
func troubles(before, after v1alpha1.EtcdClusterStatus) (entries []entry) {
	for _, kind := range []string{v1alpha1.ConditionResponsive, v1alpha1.ConditionConnected, v1alpha1.ConditionBackedUp} {
		was, is := meta.FindStatusCondition(before.Conditions, kind), meta.FindStatusCondition(after.Conditions, kind)
		wasFalse := was != nil && was.Status == metav1.ConditionFalse
		switch {
		case is == nil:
		case is.Status == metav1.ConditionFalse && (!wasFalse || was.Reason != is.Reason):
			entries = append(entries, entry{corev1.EventTypeWarning, plan.Reason(is.Reason), is.Message})
		case is.Status == metav1.ConditionTrue && wasFalse:
			entries = append(entries, entry{corev1.EventTypeNormal, plan.Reason(is.Reason), is.Message})
		}
	}
	return entries
}

func (o *operator) publish(ctx context.Context, s *steward, document *v1alpha1.EtcdCluster, e entry, now time.Time) {
	log := o.log.With("namespace", s.key.Namespace, "cluster", s.key.Name, "reason", e.reason)
	if e.kind == corev1.EventTypeWarning {
		log.Warn(e.message)
	} else {
		log.Info(e.message)
	}
	event := &corev1.Event{
		// Times have only seconds, so the name keeps the order.
		ObjectMeta: metav1.ObjectMeta{Namespace: document.Namespace, Name: fmt.Sprintf("%s.%x", manifest.NamesOf(s.key.Namespace, s.key.Name).Prefix, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, Namespace: document.Namespace, Name: document.Name, UID: document.UID,
		},
		Type: e.kind, Reason: string(e.reason), Message: strings.ToValidUTF8(e.message[:min(len(e.message), maxEventText)], ""),
		Source: corev1.EventSource{Component: manifest.OperatorName}, FirstTimestamp: metav1.NewTime(now), LastTimestamp: metav1.NewTime(now), Count: 1,
	}
	if err := o.live.Create(ctx, event); err != nil {
		log.Warn("an Event was not recorded", "error", err.Error())
	}
}
