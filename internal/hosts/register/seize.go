package register

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// seizeRounds puts a seized record ahead of any that the missing majority could come to write among
// themselves: it is eight years of a change every second.
const seizeRounds = 1 << 28

// Seize changes the record with no majority, and makes the agents that answer its only keepers. Whatever
// the others have stored, or go on to store, is lost, so only a person's recovery may call it.
func (r *Register) Seize(ctx context.Context, change func(*Record) error) (Record, error) {
	survivors := r.survivors(ctx)
	if len(survivors) == 0 {
		return Record{}, errors.New("no agent answers; start at least one, even on an empty disk")
	}
	next := r.known.Record.clone()
	if err := change(&next); err != nil {
		return Record{}, err
	}
	ballot := (max(r.highest, r.known.Accepted)>>proposerBits+seizeRounds)<<proposerBits | Ballot(r.draw(1<<proposerBits))
	next.Keepers, next.FormerKeepers, next.KeepersSince, r.highest = survivors, nil, ballot, ballot
	if _, err := r.gather(ctx, next.everyone(), proposal{Ballot: ballot, Record: &next}, next.groups()); err != nil {
		return Record{}, fmt.Errorf("take over the cluster's record: %w", err)
	}
	return next, nil
}

// HasMajority reports whether enough keepers answer for an Update. It changes nothing.
func (r *Register) HasMajority(ctx context.Context) bool {
	got := answers{}
	for _, keeper := range r.survivors(ctx) {
		got[keeper.Address] = keeper.Life
	}
	return got.suffice(r.known.Record.groups()...)
}

// survivors also learns the newest record that any of them has.
func (r *Register) survivors(ctx context.Context) Keepers {
	type answer struct {
		Keeper
		held Copy
		err  error
	}
	asked := r.known.Record.everyone()
	results := make(chan answer)
	for _, address := range asked {
		go func() {
			held, err := r.read(ctx, address)
			results <- answer{Keeper{Address: address, Life: held.Life}, held, err}
		}()
	}
	var survivors Keepers
	for range asked {
		if got := <-results; got.err == nil && !r.known.Record.foreignTo(got.held.Record) {
			r.Learn(got.held)
			survivors = append(survivors, got.Keeper)
		}
	}
	slices.SortFunc(survivors, func(a, b Keeper) int { return slices.Index(asked, a.Address) - slices.Index(asked, b.Address) })
	return survivors
}
