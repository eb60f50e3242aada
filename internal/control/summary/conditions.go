package summary

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/core/member"
)

// setConditions dates conditions, and puts them in a status. It leaves those of other types alone.
func setConditions(status *v1alpha1.EtcdClusterStatus, all []conditions.Condition, previous []member.Transition, now time.Time) {
	conditions.Date(all, previous, now)
	for _, c := range all {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: string(c.Type), Status: metav1.ConditionStatus(c.Status), Reason: string(c.Reason), Message: c.Message,
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: metav1.NewTime(c.At),
		})
	}
}

func transitionsOf(status v1alpha1.EtcdClusterStatus) (transitions []member.Transition) {
	for _, c := range status.Conditions {
		transitions = append(transitions, member.Transition{
			Type: member.ConditionType(c.Type), Status: member.Truth(c.Status), At: c.LastTransitionTime.Time,
		})
	}
	return transitions
}
