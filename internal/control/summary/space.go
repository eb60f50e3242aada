package summary

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// spaceCondition gives no sizes, which would change the status with every write.
func spaceCondition(view plan.View) metav1.Condition {
	const kind = v1alpha1.ConditionSpaceAvailable
	result := unobservedCondition(kind)
	for _, seat := range view.Seats {
		r := seat.Report
		if r == nil || r.Quota == 0 || r.DBSize == 0 {
			continue
		}
		switch {
		case slices.Contains(r.Alarms, member.AlarmNoSpace):
			return condition(kind, false, string(plan.ReasonOutOfSpace), "etcd refuses writes until its database is below the quota again")
		case r.DBSizeInUse >= r.Quota/5*4:
			return condition(kind, false, "NearQuota", "data and history fill four fifths of the quota; raise spec.etcd.quota, or lower spec.compaction.keep")
		case r.DiskFree > 0 && plan.RoomToDefragment(r) != nil:
			return condition(kind, false, "DiskNearlyFull", fmt.Sprintf("the disk of %s has no room to defragment its database; grow it", seat.Name))
		}
		result = condition(kind, true, "Available", "the quota and the disks have room")
	}
	return result
}
