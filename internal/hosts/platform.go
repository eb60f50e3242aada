package hosts

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

// Platform implements coordinate.Platform. It is not safe for concurrent use.
type Platform struct {
	*Register
	// Credentials holds the CAs that the cluster was made with.
	Credentials pki.Dir
	pool        *agentapi.Pool
	// repairs paces the rewriting of copies that are behind.
	repairs *rate.Limiter
}

// NewPlatform returns the platform of the cluster that the copy names.
func NewPlatform(pool *agentapi.Pool, known Copy) *Platform {
	return &Platform{Register: NewRegister(pool, known), pool: pool, repairs: rate.NewLimiter(rate.Every(5*time.Second), 2)}
}

func (p *Platform) change(ctx context.Context, change func(*Record)) error {
	_, err := p.Update(ctx, func(record *Record) error { change(record); return nil })
	return err
}

// Align has the keepers follow the voters, notes a finished rollout, and brings every agent's copy up to date.
func (p *Platform) Align(ctx context.Context, seen coordinate.Survey, _ plan.Step) ([]plan.Blocker, error) {
	record := p.known.Record
	keepers := wantedKeepers(record, seen.Observation)
	wanted := seen.Template.Digest()
	rolledOut := record.RolledOut != wanted && !slices.ContainsFunc(seen.Observation.Homes, func(h plan.Home) bool { return h.Drift != plan.Current })
	needed := !slices.Equal(keepers, record.Keepers.Addresses()) || len(record.FormerKeepers) > 0
	p.awaited = p.behind(seen.Observation)
	defer func() { p.awaited = nil }()
	// A copy that cannot be stored, as on a full disk, is tried again only now and then.
	if !needed && !rolledOut && (len(p.awaited) == 0 && p.known.Accepted != 0 || !p.repairs.Allow()) {
		return nil, nil
	}
	err := p.change(ctx, func(next *Record) {
		if rolledOut && next.Generation == seen.Generation {
			next.RolledOut = wanted
		}
		if next.KeepersSince == record.KeepersSince {
			next.Keepers = next.Keepers.movedTo(keepers)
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
			reborn := slices.ContainsFunc(p.known.Record.Keepers, func(k Keeper) bool { return k.Address == home.Address && k.Life != Life(r.Life) })
			if reborn || Ballot(r.Record) < p.known.Accepted {
				behind = append(behind, home.Address)
			}
		}
	}
	return behind
}

func wantedKeepers(record *Record, seen plan.Observation) []member.Address {
	view := plan.NewView(seen)
	var keepers []member.Address
	for _, seat := range view.Seats {
		if seat.Voter() || seen.Founding == nil && !seat.Retiring {
			keepers = append(keepers, seat.Address)
		}
	}
	if len(keepers) == 0 || view.Leader == nil && seen.Founding != nil {
		return record.Keepers.Addresses()
	}
	return keepers
}

// UpdateRoster implements coordinate.Platform.
func (p *Platform) UpdateRoster(ctx context.Context, edit func(*plan.Roster)) error {
	_, err := p.Update(ctx, func(record *Record) error { return record.EditRoster(edit) })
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
	return p.change(ctx, func(record *Record) {
		record.Homes = slices.DeleteFunc(record.Homes, func(h plan.Entry) bool {
			return h.Name == name && h.Retiring && !h.Returning && !slices.Contains(slices.Concat(record.groups()...).Addresses(), h.Address)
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
