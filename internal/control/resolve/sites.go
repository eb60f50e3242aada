package resolve

import (
	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func sites(spec *v1alpha1.EtcdClusterSpec) (result plan.Sites) {
	if standby := spec.Standby; standby != nil {
		if result.Standby = true; standby.From != nil {
			result.From = Place(*standby.From)
		}
		if standby.Delay != nil {
			result.Delay = standby.Delay.Duration
		}
	}
	if r := spec.Switchover; r != nil {
		result.Request = plan.Switchover{
			Aim:    member.Aim{Request: plan.SwitchoverMark + r.ID, Token: member.DemotionToken(r.Token), To: Point(r.RestorePoint)},
			Demote: r.Action == v1alpha1.ActionDemote, Store: member.StoreName(r.Store),
		}
		if r.Epoch != nil {
			result.Request.Epoch = *r.Epoch
		}
	}
	return result
}
