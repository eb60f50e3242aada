package summary

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Unobserved is what is left of a status when the cluster cannot be looked at, for the reason in the
// decision: the members' names, and no claim about their health.
func Unobserved(last v1alpha1.EtcdClusterStatus, generation int64, why plan.Decision, now time.Time) v1alpha1.EtcdClusterStatus {
	status := *last.DeepCopy()
	status.ObservedGeneration, status.Leader, status.FatalZones = generation, "", nil
	status.ReadyReplicas, status.FaultTolerance, status.NodeTolerance = 0, 0, 0
	for i := range status.Members {
		m := &status.Members[i]
		m.State, m.Detail, m.UpToDate, m.StartedAt = string(member.Unreachable), "", false, nil
		if m.Role == v1alpha1.RoleLeader {
			m.Role = v1alpha1.RoleFollower
		}
	}
	reason := string(why.Reason)
	unknown := func(kind string) metav1.Condition {
		return metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Reason: reason, Message: why.Message}
	}
	for _, c := range []metav1.Condition{
		unknown(v1alpha1.ConditionReady),
		condition(v1alpha1.ConditionReconciling, why.Verdict != plan.Stall, reason, why.Message),
		condition(v1alpha1.ConditionStalled, why.Verdict == plan.Stall, reason, why.Message),
		unknown(v1alpha1.ConditionQuorate),
		unknown(v1alpha1.ConditionZoneResilient),
		unknown(v1alpha1.ConditionSpaceAvailable),
		unknown(v1alpha1.ConditionCertificatesCurrent),
	} {
		c.ObservedGeneration, c.LastTransitionTime = generation, metav1.NewTime(now.Truncate(time.Second))
		meta.SetStatusCondition(&status.Conditions, c)
	}
	return status
}

func unobservedCondition(kind string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Reason: ReasonUnobserved, Message: "no member says"}
}
