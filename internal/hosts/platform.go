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
func (p *Platform) Align(ctx context.Context, seen coordinate.Survey, _ plan.Step) error {
	record := p.known.Record
	keepers := wantedKeepers(record, seen.Observation)
	wanted := seen.Template.Digest()
	rolledOut := record.RolledOut != wanted && !slices.ContainsFunc(seen.Observation.Homes, func(h plan.Home) bool { return h.Drift != plan.Current })
	needed := !slices.Equal(keepers, record.Keepers.Addresses()) || len(record.FormerKeepers) > 0
	p.awaited = p.behind(seen.Observation)
	defer func() { p.awaited = nil }()
	// A copy that cannot be stored, as on a full disk, is tried again only now and then.
	if !needed && !rolledOut && (len(p.awaited) == 0 && p.known.Accepted != 0 || !p.repairs.Allow()) {
		return nil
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
		return nil
	}
	return err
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

// CreateHomes gives each new home free ports on loopback. `quorate up` then starts its agent.
func (p *Platform) CreateHomes(ctx context.Context, step plan.CreateHomes) error {
	if p.known.Record.Dedicated {
		return errors.New("a machine is added by listing it in spec.hosts")
	}
	_, err := p.Update(ctx, func(record *Record) error { return record.AddLocalHosts(step) })
	return err
}

// Found implements coordinate.Platform.
func (p *Platform) Found(ctx context.Context, step plan.RecordFounding, fresh member.Token) error {
	return p.change(ctx, func(record *Record) {
		record.Founding = step.RecordIn(record.Founding, fresh, func(name member.Name) bool {
			host := record.Host(name)
			return host != nil && !host.Retiring
		})
	})
}

// UpdateFounding implements coordinate.Platform.
func (p *Platform) UpdateFounding(ctx context.Context, update func(*plan.ClusterRecord) *plan.ClusterRecord) error {
	return p.change(ctx, func(record *Record) { record.Founding = update(record.Founding) })
}

// Restart implements coordinate.Platform.
func (p *Platform) Restart(ctx context.Context, seen coordinate.Survey, step plan.Restart) error {
	order := member.RestartOrder{Fence: seen.Fence(), Run: step.Instance, Template: seen.Template}
	return agentapi.Send(ctx, seen.Agents[step.Name], agentapi.Restart, order)
}

// Resize is never planned on hosts.
func (p *Platform) Resize(context.Context, coordinate.Survey, plan.Resize) error {
	return errors.New("resources are not managed on hosts")
}

// Retire implements coordinate.Platform.
func (p *Platform) Retire(ctx context.Context, name member.Name) error {
	return p.change(ctx, func(record *Record) {
		if host := record.Host(name); host != nil {
			host.Retiring = true
		}
	})
}

// Discard drops the host from the record, unless it is to join again. Its data is kept.
func (p *Platform) Discard(ctx context.Context, name member.Name) error {
	if host := p.known.Record.Host(name); host != nil && host.Returning {
		return p.readmit(ctx, *host)
	}
	return p.change(ctx, func(record *Record) {
		record.Hosts = slices.DeleteFunc(record.Hosts, func(h Host) bool {
			return h.Name == name && h.Retiring && !h.Returning && !slices.Contains(slices.Concat(record.groups()...).Addresses(), h.Address)
		})
	})
}

// Park implements coordinate.Platform.
func (p *Platform) Park(ctx context.Context, seen coordinate.Survey, names []member.Name) error {
	return coordinate.TellAll(ctx, seen, names, agentapi.Shutdown, member.ShutdownOrder{Fence: member.Fence{Epoch: seen.Fence().Epoch, Generation: seen.Generation}, Keep: true})
}

// Wake implements coordinate.Platform.
func (p *Platform) Wake(ctx context.Context, seen coordinate.Survey, names []member.Name) error {
	return coordinate.TellAll(ctx, seen, names, agentapi.Wake, member.WakeOrder{Fence: member.Fence{Epoch: seen.Fence().Epoch, Generation: seen.Generation}})
}
