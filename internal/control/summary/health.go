package summary

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/plan"
)

// Health is a cluster's status in one word. Its values are the exit codes of `status` and `top`.
type Health int

// The kinds of health.
const (
	Healthy     Health = 0 // matches its spec, or is paused, with every member healthy and no alarm
	Degraded    Health = 1 // has quorum, or is a standby
	Unavailable Health = 2 // has no quorum, or cannot be seen
)

// HealthOf judges a status.
func HealthOf(status v1alpha1.EtcdClusterStatus) Health {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	// A pause may have come before a new epoch has all its members again.
	paused := ready != nil && ready.Reason == string(plan.ReasonPaused) && len(status.Members) <= int(status.Replicas) && status.PendingRestore == ""
	holds := func(kind string) bool { return meta.IsStatusConditionTrue(status.Conditions, kind) }
	switch quorate := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionQuorate); {
	case quorate != nil && quorate.Reason == string(plan.ReasonStandby):
		if holds(v1alpha1.ConditionReady) && holds(v1alpha1.ConditionPromotable) && holds(v1alpha1.ConditionPrimaryHeard) {
			return Healthy
		}
		return Degraded
	case !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionQuorate):
		return Unavailable
	case AllHealthy(status) && (paused || meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)):
		return Healthy
	}
	return Degraded
}

// AllHealthy reports whether every voter is healthy, none is slow or cut from another, and no alarm is raised.
func AllHealthy(status v1alpha1.EtcdClusterStatus) bool {
	return status.ReadyReplicas == status.Replicas &&
		!meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionResponsive) && !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionConnected) &&
		!slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return len(m.Alarms) > 0 })
}
