package conditions

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// spaceCondition gives no sizes, which would change the status with every write.
func spaceCondition(view plan.View) Condition {
	const kind = SpaceAvailable
	result := unknown(kind, ReasonUnobserved, "no member says")
	for _, seat := range view.Seats {
		r := seat.Report
		if r == nil || r.Quota == 0 || r.DBSize == 0 {
			continue
		}
		switch {
		case slices.Contains(r.Alarms, member.AlarmNoSpace):
			return condition(kind, false, plan.ReasonOutOfSpace, "etcd refuses writes until its database is below the quota again")
		case r.DBSizeInUse >= r.Quota/5*4:
			return condition(kind, false, "NearQuota", "data and history fill four fifths of the quota; raise spec.etcd.quota, or lower spec.compaction.keep")
		case r.DiskFree > 0 && r.RoomToDefragment() != nil:
			return condition(kind, false, "DiskNearlyFull", fmt.Sprintf("the disk of %s has no room to defragment its database; grow it", seat.Name))
		}
		result = condition(kind, true, "Available", "the quota and the disks have room")
	}
	return result
}
