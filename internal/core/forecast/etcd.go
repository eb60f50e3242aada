package forecast

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/release"
)

// carryOver gives a member that has just started what it had before or, if it is new, what the others have.
func (c *cluster) carryOver(r, before *member.Report) {
	source := before
	if i := slices.IndexFunc(c.Reports(), (*member.Report).Healthy); (before == nil || !before.HasData) && i >= 0 {
		source = c.Homes[i].Report
	}
	if source != nil {
		r.Database, r.Version, r.CheckedAt = source.Database, source.Version, source.CheckedAt
	}
	if before != nil {
		r.Old = before.Old
		if before.HasData && before.IsSlow() {
			if r.Speed = before.Speed; r.Shed && r.Healthy() {
				r.State = member.Maintenance
			}
		}
	}
	r.Version, r.Hash = cmp.Or(c.Founding.Progress.Version, r.Version), member.Hash{}
	r.Defragmenting, r.Certificates = false, member.Certificates{Issuance: c.Rotation.Issuance}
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
		version, _ := release.ParseVersion(home.Report.Version)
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
