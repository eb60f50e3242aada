package summary

import (
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// ReasonNoOperator is that of a status which nobody keeps. The members may well serve.
const ReasonNoOperator plan.Reason = "NoOperator"

// Unobserved is what is left of a status when the cluster cannot be looked at, for the reason in the
// decision: the members' names, and no claim about their health.
func Unobserved(last v1alpha1.EtcdClusterStatus, generation int64, why plan.Decision, now time.Time) v1alpha1.EtcdClusterStatus {
	status := *last.DeepCopy()
	status.ObservedGeneration, status.Leader, status.FatalZones = generation, "", nil
	status.ReadyReplicas, status.FaultTolerance, status.NodeTolerance = 0, 0, 0
	for i := range status.Members {
		m := &status.Members[i]
		m.State, m.Detail, m.UpToDate, m.StartedAt = string(member.Unreachable), "", false, nil
		m.Slow, m.Unreached = nil, nil
		if m.Role == v1alpha1.RoleLeader {
			m.Role = v1alpha1.RoleFollower
		}
	}
	setConditions(&status, conditions.Unobserved(why), transitionsOf(last), now)
	return status
}

// Outdated is what is left of a status once the spec has changed, until a coordinator has seen that.
func Outdated(last v1alpha1.EtcdClusterStatus, why plan.Decision, now time.Time) v1alpha1.EtcdClusterStatus {
	status := *last.DeepCopy()
	for i := range status.Members {
		status.Members[i].UpToDate = false
	}
	setConditions(&status, conditions.Progress(why, member.False), transitionsOf(last), now)
	return status
}
