package platform

import (
	"context"
	"slices"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/ledger"
)

// recordFindings writes into the ledger what Kubernetes chose: zones, claims and addresses.
func (p *Platform) recordFindings(ctx context.Context, seen coordinate.Survey, serviceIPs map[string][]string) error {
	s := p.last
	record := func(l *ledger.Ledger) (changed bool) {
		if spec := &s.Document.Spec; l.Founding != nil && l.ClientTLS != spec.TLS.Client {
			l.ClientTLS, changed = spec.TLS.Client, true
		}
		if needs := seen.Needs(); !slices.Equal(l.SpecNeeds, needs) {
			l.SpecNeeds, changed = needs, true
		}
		for name, ips := range serviceIPs {
			if (name == s.Client() || l.Home(member.Name(name)) != nil) && !slices.Equal(l.ServiceIPs[name], ips) {
				l.SetServiceIPs(name, ips)
				changed = true
			}
		}
		for i, h := range s.homes {
			if stored := l.Home(h.Name); stored != nil {
				before := *stored
				h.recordIn(stored, seen.Observation.Homes[i].State())
				changed = changed || before != *stored
			}
		}
		return changed
	}
	if !record(&s.ledger) {
		return nil
	}
	return p.editConfirmed(ctx, func(l *ledger.Ledger) { record(l) })
}

// editConfirmed is for an edit that rests on what may have come from a cache.
func (p *Platform) editConfirmed(ctx context.Context, edit func(*ledger.Ledger)) error {
	if err := p.confirm(ctx); err != nil {
		return err
	}
	return p.editLedger(ctx, edit)
}

func (h *home) recordIn(stored *plan.Entry, state member.State) {
	stored.Zone = h.zone()
	// Another claim may hold an old copy of the member's data. Unless it is empty, the planner decides.
	if h.claim != nil && (stored.Claim == "" || state == member.Waiting) {
		stored.Claim = plan.ClaimUID(h.claim.UID)
	}
}

// editLedger stores no field before every member's agent knows it. The whole edit is refused, so one
// that a restart depends on, such as recordFindings, must set such a field in an edit of its own.
func (p *Platform) editLedger(ctx context.Context, edit func(*ledger.Ledger)) error {
	return ledger.Update(ctx, p.Live, p.names, func(l *ledger.Ledger) error {
		before := member.Needs(l)
		edit(l)
		if added := member.Without(member.Needs(l), before); len(added) > 0 {
			return p.last.seen.Require("a change to the ledger", added)
		}
		return nil
	})
}
