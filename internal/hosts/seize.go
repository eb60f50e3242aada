package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/wire/agentapi"
)

// seizeRounds puts a seized record ahead of any that the missing majority could come to write among
// themselves: it is eight years of a change every second.
const seizeRounds = 1 << 28

// Seize changes the record with no majority, and makes the agents that answer its only keepers. Whatever
// the others have stored, or go on to store, is lost, so only a person's recovery may call it.
func (p *Platform) Seize(ctx context.Context, change func(*Record) error) (Record, error) {
	survivors := p.survivors(ctx)
	if len(survivors) == 0 {
		return Record{}, errors.New("no agent answers; start at least one, even on an empty disk")
	}
	next := p.known.Record.clone()
	if err := change(&next); err != nil {
		return Record{}, err
	}
	ballot := (max(p.highest, p.known.Accepted)>>proposerBits+seizeRounds)<<proposerBits | Ballot(p.draw(1<<proposerBits))
	next.Keepers, next.FormerKeepers, next.KeepersSince, p.highest = survivors, nil, ballot, ballot
	if _, err := p.gather(ctx, next.everyone(), proposal{Ballot: ballot, Record: &next}, next.groups()); err != nil {
		return Record{}, fmt.Errorf("take over the cluster's record: %w", err)
	}
	return next, nil
}

// survivors also learns the newest record that any of them has.
func (p *Platform) survivors(ctx context.Context) Keepers {
	type answer struct {
		Keeper
		held Copy
		err  error
	}
	asked := p.known.Record.everyone()
	results := make(chan answer)
	for _, address := range asked {
		go func() {
			held, err := readRoute.Call(ctx, p.pool.At(address.Agent()), agentapi.Done{})
			results <- answer{Keeper{Address: address, Life: held.Life}, held, err}
		}()
	}
	var survivors Keepers
	for range asked {
		if got := <-results; got.err == nil && !p.known.Record.foreignTo(got.held.Record) {
			p.learn(got.held)
			survivors = append(survivors, got.Keeper)
		}
	}
	slices.SortFunc(survivors, func(a, b Keeper) int { return slices.Index(asked, a.Address) - slices.Index(asked, b.Address) })
	return survivors
}
