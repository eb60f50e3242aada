// Package coordinate is the loop that both platforms share: observe, plan, act.
package coordinate

import (
	"context"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// Survey is one look at one cluster.
type Survey struct {
	Spec        plan.Spec
	Observation plan.Observation
	// Generation is that of the spec.
	Generation int64
	// Template is what members should run.
	Template member.Template
	// Agents reaches each home's agent. A home with no address has no entry.
	Agents map[member.Name]agentapi.Agent
}

// Platform is the little that differs between Kubernetes and hosts, for one cluster. Every method is
// safe to repeat, and safe to call on a stale survey. One that cannot go on yet, such as an eviction
// that a budget forbids, returns an agentapi.Refusal.
type Platform interface {
	// Survey reads the spec, the homes and their reports. Fresh also means: from no cache.
	Survey(ctx context.Context, freshness observe.Freshness) (Survey, error)
	// Align brings up to date what follows from the member list, such as a disruption budget.
	// It runs in every pass, before the step is taken. The step is nil if there is none. An error keeps
	// the step from being taken. Whatever else stands in its way is a blocker.
	Align(ctx context.Context, seen Survey, next plan.Step) ([]plan.Blocker, error)

	// UpdateRoster changes the roster by compare-and-swap. The edit may be called more than once.
	UpdateRoster(ctx context.Context, edit func(*plan.Roster)) error
	// AdvanceRotation and Inherit change the CAs by compare-and-swap. Members' certificates then follow.
	AdvanceRotation(ctx context.Context, step plan.AdvanceRotation) error
	Inherit(ctx context.Context, step plan.Inherit) error
	Restart(ctx context.Context, seen Survey, step plan.Restart) error
	Resize(ctx context.Context, seen Survey, step plan.Resize) error
	// Discard ends a home that is marked as leaving, and keeps its data.
	Discard(ctx context.Context, name member.Name) error
	Park(ctx context.Context, seen Survey, names []member.Name) error
	Wake(ctx context.Context, seen Survey, names []member.Name) error
}

// Fence dates the orders that are based on the survey.
func (s Survey) Fence() member.Fence {
	fence := member.Fence{Epoch: s.epoch().Number, Generation: s.Generation}
	for _, home := range s.Observation.Homes {
		if home.Report != nil {
			fence.Term = max(fence.Term, home.Report.Term)
		}
	}
	return fence
}

// Collect fills in each home's report. A fresh one leaves none from before: an agent that has just died would pass for healthy.
func (s *Survey) Collect(ctx context.Context, freshness observe.Freshness) {
	for i, report := range observe.Collect(ctx, s.agentList(), freshness) {
		// An address may have passed to another member.
		if home := &s.Observation.Homes[i]; report != nil && report.Name == home.Name {
			home.Report = report
		} else if freshness == observe.Fresh {
			home.Report = nil
		}
	}
}

func (s Survey) agentList() []agentapi.Agent {
	agents := make([]agentapi.Agent, len(s.Observation.Homes))
	for i, home := range s.Observation.Homes {
		agents[i] = s.Agents[home.Name]
	}
	return agents
}
