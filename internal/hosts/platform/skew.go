package platform

import (
	"context"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/observe"
)

// The reasons that only this platform has. docs/operations.md explains each.
const (
	ReasonRecordTooNew   plan.Reason = "RecordTooNew"
	ReasonRecordStripped plan.Reason = "RecordStripped"
)

// Update is the register's, but stores no field before every member's agent knows it.
func (p *Platform) Update(ctx context.Context, change func(*register.Record) error) (register.Record, error) {
	return p.Register.Update(ctx, func(record *register.Record) error {
		if err := change(record); err != nil {
			return err
		}
		return p.Admit(ctx, record)
	})
}

// Admit says why a record cannot take the place of the known one yet. It asks the agents only if it needs more.
func (p *Platform) Admit(ctx context.Context, after *register.Record) error {
	before := p.Known().Record
	added := member.Without(after.Needs(), before.Needs())
	if len(added) == 0 {
		return nil
	}
	survey := p.homes(before)
	survey.Collect(ctx, observe.Cached)
	// A recovery cannot wait for the members that are down. An older one that returns cannot open the record.
	if len(member.Without(added, append(member.Needs(after.Spec.Backups.Request), member.Needs(after.Spec.Sites.Request)...))) == 0 && survey.Outdated("the change", added) == nil {
		return nil
	}
	return survey.Require("the change", added)
}

// skewBlockers hold back every step while it might be taken on a part of the record, here or by an older
// agent that joins and comes to lead.
func skewBlockers(survey coordinate.Survey, record *register.Record) []plan.Blocker {
	blocker := survey.Outdated("the cluster's record", record.Needs())
	if err := record.Unknown(); err != nil {
		blocker = &plan.Blocker{Verdict: plan.Stall, Reason: ReasonRecordTooNew, Message: err.Error()}
	} else if err := record.Stripped(); err != nil {
		blocker = &plan.Blocker{Verdict: plan.Stall, Reason: ReasonRecordStripped, Message: err.Error()}
	}
	if blocker == nil {
		return nil
	}
	blocker.Holds = true
	return []plan.Blocker{*blocker}
}
