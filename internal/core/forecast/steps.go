package forecast

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func (c *cluster) disarm(cleared string) {
	c.eachReport(func(r *member.Report) {
		r.Alarms = slices.DeleteFunc(slices.Clone(r.Alarms), func(alarm string) bool { return alarm == cleared })
	})
}

func defragment(r *member.Report, compact bool) {
	r.DBSize = r.DBSizeInUse
	if r.Defragmented = (member.Defragmentation{At: r.CheckedAt, Size: r.DBSize}); compact {
		r.Defragmented.Revision = r.StoreRevision
	}
}

func (c *cluster) eachReport(change func(*member.Report)) {
	for _, r := range c.Reports() {
		if r != nil {
			change(r)
		}
	}
}

func (c *cluster) setProgress(step plan.SetProgress) {
	c.edit(step.Edit)
	if step.From.Version != "" && step.From.Version != step.To.Version || step.From.Adopting != step.To.Adopting {
		for i := range c.Homes {
			home := &c.Homes[i]
			if home.Drift = plan.NeedsRestart; home.Report != nil && home.Report.Version == step.To.Version && !step.From.Adopting {
				home.Drift = plan.Current
			}
		}
	}
}

func (c *cluster) condemn(r *member.Report, why string) {
	r.State, r.Fault, r.Detail, r.Running, r.Leader, r.Hash = member.Failed, member.Corrupt, why, false, 0, member.Hash{}
	if i := slices.IndexFunc(c.Reports(), (*member.Report).Healthy); c.leader == r.ID && i >= 0 {
		c.leader = c.Homes[i].Report.ID
	}
}

func (c *cluster) advanceRotation() {
	next := map[member.Phase]member.Phase{member.Trusting: member.Reissuing, member.Reissuing: member.Dropping}
	c.Rotation.Phase, c.Rotation.Issuance = next[c.Rotation.Phase], c.Rotation.Issuance+"+"
	c.eachReport(func(r *member.Report) {
		r.Certificates.Issuance, r.Certificates.Unloaded = c.Rotation.Issuance, r.Running && c.Rotation.Phase == member.Dropping
	})
}
