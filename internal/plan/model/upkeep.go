package model

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/etcdflags"
	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/plan"
)

func (c *cluster) keepUp(step plan.Step) {
	switch step := step.(type) {
	case plan.SetCourse:
		c.setCourse(step)
	case plan.SetUsers:
		c.Founding = step.Ended(step.Begun(c.Founding), true)
	case plan.Downgrade:
		c.eachReport(func(r *member.Report) { r.DowngradeMinor = step.Minor })
	case plan.Defragment:
		defragment(c.home(step.Name).Report, step.Compact)
	case plan.Disarm:
		c.eachReport(func(r *member.Report) {
			r.Alarms = slices.DeleteFunc(slices.Clone(r.Alarms), func(alarm string) bool { return alarm == step.Alarm })
		})
	case plan.Condemn:
		c.condemn(c.home(step.Name).Report, step.Order.Why)
	case plan.AdvanceRotation:
		c.advanceRotation()
	}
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

func (c *cluster) setCourse(step plan.SetCourse) {
	c.Founding = step.RecordIn(c.Founding)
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
	c.Rotation.Phase, c.Rotation.Stage = next[c.Rotation.Phase], c.Rotation.Stage+"+"
	c.eachReport(func(r *member.Report) {
		r.Certificates.Stage, r.Certificates.Unloaded = c.Rotation.Stage, r.Running && c.Rotation.Phase == member.Dropping
	})
}

// carryOver gives a member that has just started what it had before or, if it is new, what the others have.
func (c *cluster) carryOver(r, before *member.Report) {
	source := before
	if i := slices.IndexFunc(c.Reports(), (*member.Report).Healthy); (before == nil || !before.HasData) && i >= 0 {
		source = c.Homes[i].Report
	}
	if source != nil {
		r.Upkeep, r.Version, r.CheckedAt = source.Upkeep, source.Version, source.CheckedAt
		r.DBSize, r.DBSizeInUse, r.Alarms = source.DBSize, source.DBSizeInUse, source.Alarms
	}
	if before != nil {
		r.Old = before.Old
	}
	r.Version, r.Hash = cmp.Or(c.Founding.Course.Version, r.Version), member.Hash{}
	r.Defragmenting, r.Certificates = false, member.Certificates{Stage: c.Rotation.Stage}
}

// convertStorage is what etcd does by itself: its data follows the oldest member, or a downgrade's target.
func (c *cluster) convertStorage() {
	lowest, highest := 0, 0
	for _, home := range c.Homes {
		if c.peerAt(&home) == nil {
			continue
		}
		if home.Report == nil {
			return
		}
		version, _ := etcdflags.ParseVersion(home.Report.Version)
		lowest, highest = min(cmp.Or(lowest, version.Minor), version.Minor), max(highest, version.Minor)
	}
	c.eachReport(func(r *member.Report) {
		if r.DowngradeMinor == highest {
			r.DowngradeMinor = 0
		}
		r.StorageMinor, r.Converting = cmp.Or(r.DowngradeMinor, lowest), false
	})
}

// observeOld has old members learn of the leader and the member list, and stop once they are removed.
func (c *cluster) observeOld() {
	c.eachReport(func(r *member.Report) {
		for i := range r.Old {
			if old := &r.Old[i]; old.ID != 0 && c.Founding != nil {
				if _, listed := c.members.Find(old.ID); listed {
					old.Leader, old.Members = c.leader, c.members
				} else {
					*old = member.Report{State: member.Unreachable}
				}
			}
		}
	})
}

// takeUpQuota gives the members that are up to date the quota of the spec.
func takeUpQuota(want plan.Spec, seen plan.Observation) {
	for _, home := range seen.Homes {
		if home.Report != nil && home.Drift == plan.Current && want.Quota != 0 {
			home.Report.Quota = want.Quota
		}
	}
}
