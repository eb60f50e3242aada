package summary

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// ReasonUnobserved marks a condition as Unknown: nothing could be seen.
const ReasonUnobserved = "Unobserved"

func conditions(outcome coordinate.Outcome, view plan.View, previous []metav1.Condition, now time.Time) []metav1.Condition {
	decision := outcome.Decision
	reason, message := string(decision.Reason), decision.Message
	if outcome.StepError != nil {
		message = fmt.Sprintf("%s (not yet: %v)", message, outcome.StepError)
	}
	quorate := quorateCondition(outcome.Survey, view)
	paused := decision.Reason == plan.ReasonPaused
	ready := condition(v1alpha1.ConditionReady, decision.Verdict == plan.Settled, reason, message)
	if paused && quorate.Status == metav1.ConditionTrue {
		// A pause hides whatever else the planner would say.
		unpaused := outcome.Survey.Spec
		unpaused.Paused = false
		ready = condition(ready.Type, plan.Next(unpaused, outcome.Survey.Observation).Verdict == plan.Settled, reason, message)
	}
	if quorate.Status == metav1.ConditionUnknown && decision.Verdict != plan.Stall {
		ready.Status = metav1.ConditionUnknown
	}
	working := !paused && (decision.Verdict == plan.Act || decision.Verdict == plan.Wait)
	result := []metav1.Condition{
		ready,
		condition(v1alpha1.ConditionReconciling, working, reason, message),
		condition(v1alpha1.ConditionStalled, decision.Verdict == plan.Stall, reason, message),
		quorate,
		zoneCondition(view, quorate),
		spaceCondition(view),
		certificatesCondition(outcome.Survey.Observation, now),
	}
	result = append(result, backupConditions(outcome.Survey, view)...)
	for i := range result {
		c := &result[i]
		c.ObservedGeneration, c.LastTransitionTime = outcome.Survey.Generation, metav1.NewTime(now.Truncate(time.Second))
		if old := meta.FindStatusCondition(previous, c.Type); old != nil && old.Status == c.Status {
			c.LastTransitionTime = old.LastTransitionTime
		}
	}
	return result
}

func condition(kind string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message}
}

func quorateCondition(survey coordinate.Survey, view plan.View) metav1.Condition {
	const kind = v1alpha1.ConditionQuorate
	counts := fmt.Sprintf("%d of %d voters are healthy", view.Tally.Healthy(), len(view.Tally))
	all := func(is func(plan.Seat) bool) bool {
		return !slices.ContainsFunc(view.Seats, func(seat plan.Seat) bool { return !is(seat) })
	}
	switch founding := survey.Observation.Founding; {
	case view.Quorate():
		return condition(kind, true, "Quorate", counts)
	case survey.Spec.Replicas == 0 && all(func(seat plan.Seat) bool { return seat.Parked }):
		return condition(kind, false, string(plan.ReasonScaledToZero), "every member is stopped")
	case founding == nil || founding.ClusterID == 0:
		return condition(kind, false, string(plan.ReasonFounding), "the cluster has not elected its first leader")
	case all(func(seat plan.Seat) bool { return seat.Report == nil }):
		return metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Reason: ReasonUnobserved, Message: "no member's agent answers"}
	}
	return condition(kind, false, string(plan.ReasonNoQuorum), counts)
}

func zoneCondition(view plan.View, quorate metav1.Condition) metav1.Condition {
	const kind = v1alpha1.ConditionZoneResilient
	if quorate.Status != metav1.ConditionTrue {
		return metav1.Condition{Type: kind, Status: quorate.Status, Reason: quorate.Reason, Message: quorate.Message}
	}
	resilience := view.Resilience()
	reason, message := ZoneReport(resilience)
	result := condition(kind, len(resilience.FatalZones) == 0, reason, message)
	if resilience.Unzoned {
		result.Status = metav1.ConditionUnknown
	}
	return result
}

// ZoneReport says which zone losses the cluster survives, and what would help.
func ZoneReport(r plan.Resilience) (reason, message string) {
	switch {
	case r.Unzoned || len(r.Zones) == 0:
		return "ZonesUnknown", "the zones of the members are not known"
	case len(r.FatalZones) == 0:
		return "SurvivesAnyZone", "survives the loss of any one zone"
	case len(r.Zones) == 1:
		return "OneZone", fmt.Sprintf("every member is in zone %s, whose loss costs quorum; spread three or more members over three zones", r.Zones[0])
	case len(r.Zones) == 2:
		return "TwoZones", fmt.Sprintf("losing zone %s costs quorum, and with two zones one is always fatal; add a third zone, or run two clusters with opposite majorities", either(r.FatalZones))
	}
	return "ZoneAtRisk", fmt.Sprintf("losing zone %s costs quorum until every member is healthy and the zones are even", either(r.FatalZones))
}

func either(zones []member.Zone) string {
	names := make([]string, len(zones))
	for i, zone := range zones {
		names[i] = string(zone)
	}
	return strings.Join(names, " or ")
}
