// Package platform is the coordinator's platform on dedicated machines, and for `quorate up` on loopback.
package platform

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

// Platform implements coordinate.Platform. It is not safe for concurrent use.
type Platform struct {
	*register.Register
	// Credentials holds the CAs that the cluster was made with.
	Credentials pki.Dir
	pool        *agentapi.Pool
	// repairs paces the rewriting of copies that are behind.
	repairs *rate.Limiter
}

// New returns the platform of the cluster that the copy names.
func New(pool *agentapi.Pool, known register.Copy) *Platform {
	return &Platform{Register: register.New(pool, known), pool: pool, repairs: rate.NewLimiter(rate.Every(5*time.Second), 2)}
}

func (p *Platform) change(ctx context.Context, change func(*register.Record)) error {
	_, err := p.Update(ctx, func(record *register.Record) error { change(record); return nil })
	return err
}

// Align has the keepers follow the voters, notes a finished rollout, and brings every agent's copy up to date.
func (p *Platform) Align(ctx context.Context, seen coordinate.Survey, _ plan.Step) ([]plan.Blocker, error) {
	if seen.Observation.Hold() != nil {
		return nil, nil
	}
	record := p.Known().Record
	keepers := wantedKeepers(record, seen.Observation)
	wanted := seen.Template.Digest()
	rolledOut := record.RolledOut != wanted && !slices.ContainsFunc(seen.Observation.Homes, func(h plan.Home) bool { return h.Drift != plan.Current })
	needed := !slices.Equal(keepers, record.Keepers.Addresses()) || len(record.FormerKeepers) > 0
	p.Awaited = p.behind(seen.Observation)
	defer func() { p.Awaited = nil }()
	// A copy that cannot be stored, as on a full disk, is tried again only now and then.
	if !needed && !rolledOut && (len(p.Awaited) == 0 && p.Known().Accepted != 0 || !p.repairs.Allow()) {
		return nil, nil
	}
	err := p.change(ctx, func(next *register.Record) {
		if rolledOut && next.Generation == seen.Generation {
			next.RolledOut = wanted
		}
		if next.KeepersSince == record.KeepersSince {
			next.Keepers = next.Keepers.MovedTo(keepers)
		}
	})
	if !needed {
		err = nil
	}
	return nil, err
}

// behind lists the agents that hold an old copy, or are keepers in a life that the record does not know of.
func (p *Platform) behind(seen plan.Observation) []member.Address {
	var behind []member.Address
	for _, home := range seen.Homes {
		if r := home.Report; r != nil {
			reborn := slices.ContainsFunc(p.Known().Record.Keepers, func(k register.Keeper) bool { return k.Address == home.Address && k.Life != register.Life(r.Life) })
			if reborn || register.Ballot(r.Record) < p.Known().Accepted {
				behind = append(behind, home.Address)
			}
		}
	}
	return behind
}

func wantedKeepers(record *register.Record, seen plan.Observation) []member.Address {
	view := plan.NewView(seen)
	var keepers []member.Address
	for _, seat := range view.Seats {
		// A standby has no voters. A machine that is yet to answer would only make a majority harder to find.
		follows := seen.Founding.IsStandby() && (seat.Report != nil || slices.Contains(record.Keepers.Addresses(), seat.Address))
		if seat.Voter() || (seen.Founding == nil || follows) && !seat.Retiring {
			keepers = append(keepers, seat.Address)
		}
	}
	if len(keepers) == 0 || view.Leader == nil && seen.Founding != nil && !seen.Founding.IsStandby() {
		return record.Keepers.Addresses()
	}
	return keepers
}

// UpdateRoster implements coordinate.Platform.
func (p *Platform) UpdateRoster(ctx context.Context, edit func(*plan.Roster)) error {
	_, err := p.Update(ctx, func(record *register.Record) error { return record.EditRoster(edit) })
	return err
}

// Restart implements coordinate.Platform.
func (p *Platform) Restart(ctx context.Context, seen coordinate.Survey, step plan.Restart) error {
	order := member.RestartOrder{Fence: seen.Fence(), Run: step.Instance, Template: seen.Template}
	return coordinate.Post(ctx, seen, coordinate.To(step.Name, agentapi.Restart, order))
}

// Resize is never planned on hosts.
func (p *Platform) Resize(context.Context, coordinate.Survey, plan.Resize) error {
	return errors.New("resources are not managed on hosts")
}

// Discard drops the host from the record. Its data is kept.
func (p *Platform) Discard(ctx context.Context, name member.Name) error {
	return p.change(ctx, func(record *register.Record) {
		record.Homes = slices.DeleteFunc(record.Homes, func(h plan.Entry) bool {
			return h.Name == name && h.Retiring && !h.Returning && !slices.Contains(slices.Concat(record.Keepers, record.FormerKeepers).Addresses(), h.Address)
		})
	})
}

// Park implements coordinate.Platform.
func (p *Platform) Park(ctx context.Context, seen coordinate.Survey, names []member.Name) error {
	order := member.ShutdownOrder{Fence: member.Fence{Epoch: seen.Fence().Epoch, Generation: seen.Generation}, Keep: true}
	return coordinate.Post(ctx, seen, coordinate.ToAll(names, agentapi.Shutdown, order)...)
}

// Wake implements coordinate.Platform.
func (p *Platform) Wake(ctx context.Context, seen coordinate.Survey, names []member.Name) error {
	order := member.WakeOrder{Fence: member.Fence{Epoch: seen.Fence().Epoch, Generation: seen.Generation}}
	return coordinate.Post(ctx, seen, coordinate.ToAll(names, agentapi.Wake, order)...)
}

// AdvanceRotation implements coordinate.Platform.
func (p *Platform) AdvanceRotation(ctx context.Context, step plan.AdvanceRotation) error {
	return p.updateAuthority(ctx, func(a pki.Authority) (pki.Authority, error) { return a.Advance(step.Reached), nil })
}

// Inherit implements coordinate.Platform.
func (p *Platform) Inherit(ctx context.Context, step plan.Inherit) error {
	return p.updateAuthority(ctx, func(a pki.Authority) (pki.Authority, error) { return a.Inherit(step.Inheritance) })
}

func (p *Platform) updateAuthority(ctx context.Context, update func(pki.Authority) (pki.Authority, error)) error {
	_, err := p.Update(ctx, func(record *register.Record) error { return record.UpdateAuthority(p.Credentials, update) })
	return err
}
