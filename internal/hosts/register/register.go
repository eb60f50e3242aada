package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	maxAttempts = 12
	// proposerBits of a ballot are random, so that of two proposers that start together one gets through.
	proposerBits = 24
	// stragglers is how long a proposal that has its majority goes on reaching the other hosts.
	stragglers = 50 * time.Millisecond
)

// ErrNoMajority is the error for a change that too few agents took part in.
var ErrNoMajority = errors.New("too few agents answer")

var errOutbid = errors.New("other changes keep coming first")

// Register reads and changes the record by CASPaxos. It is not safe for concurrent use.
type Register struct {
	propose func(context.Context, member.Address, proposal) (vote, error)
	read    func(context.Context, member.Address) (Copy, error)
	// draw returns a random number below its argument.
	draw func(int64) int64
	// known is the newest copy seen, which says whom to ask. It may not have been chosen.
	known   Copy
	highest Ballot
	// Awaited are agents that are known to be up, and are heard out however slow they are.
	Awaited []member.Address
}

// New returns a register that starts from a copy, however old.
func New(pool *agentapi.Pool, known Copy) *Register {
	return &Register{
		known: known,
		draw:  rand.Int64N,
		propose: func(ctx context.Context, to member.Address, p proposal) (vote, error) {
			p.Capabilities = member.Capabilities
			return proposeRoute.Call(ctx, pool.At(to.Agent()), p)
		},
		read: func(ctx context.Context, from member.Address) (Copy, error) {
			return readRoute.Call(ctx, pool.At(from.Agent()), agentapi.Done{})
		},
	}
}

// Known is the newest copy seen.
func (r *Register) Known() Copy { return Copy{Accepted: r.known.Accepted, Record: r.known.Record} }

// Fetch learns an agent's copy, if the agent answers.
func (r *Register) Fetch(ctx context.Context, from member.Address) {
	if held, err := r.read(ctx, from); err == nil {
		r.Learn(held)
	}
}

// Chosen reports whether these agents, which hold the known copy, are enough for it never to be lost.
func (r *Register) Chosen(holders map[member.Address]Life) bool {
	return answers(holders).suffice(r.known.Record.groups()...)
}

// Learn takes note of a copy.
func (r *Register) Learn(other Copy) {
	if r.known.Record.foreignTo(other.Record) {
		return
	}
	r.highest = max(r.highest, other.Promised, other.Accepted)
	if other.Supersedes(r.known) {
		r.known = other
	}
}

// Update changes the newest record, and returns once a majority have stored the result. The change may
// run more than once. After ErrNoMajority, a change that had begun to be stored may yet take effect.
func (r *Register) Update(ctx context.Context, change func(*Record) error) (Record, error) {
	chosen, err := r.commit(ctx, change)
	if err != nil || len(chosen.FormerKeepers) == 0 {
		return chosen, err
	}
	// Both sets of keepers now know of the new set, so it may stand alone. Should this fail, the next update does it.
	settled, err := r.commit(ctx, func(record *Record) error {
		if record.KeepersSince == chosen.KeepersSince {
			record.FormerKeepers = nil
		}
		return nil
	})
	if err != nil {
		return chosen, nil //nolint:nilerr // The caller's change is stored.
	}
	return settled, nil
}

func (r *Register) commit(ctx context.Context, change func(*Record) error) (Record, error) {
	for attempt := 1; ; attempt++ {
		record, err := r.attempt(ctx, change)
		if !errors.Is(err, errOutbid) || attempt == maxAttempts {
			return record, err
		}
		select {
		case <-time.After(time.Duration(r.draw(int64(attempt*attempt) * int64(5*time.Millisecond)))):
		case <-ctx.Done():
			return Record{}, ctx.Err()
		}
	}
}

func (r *Register) attempt(ctx context.Context, change func(*Record) error) (Record, error) {
	ballot := (max(r.highest, r.known.Accepted)>>proposerBits+1)<<proposerBits | Ballot(r.draw(1<<proposerBits))
	r.highest = ballot
	asked := r.known.Record
	promises, err := r.gather(ctx, asked.everyone(), proposal{Ballot: ballot}, asked.groups())
	if err = cmp.Or(r.known.Record.Unknown(), err); err != nil {
		return Record{}, err
	}
	// The known copy has been accepted too, so it is as good a base as any that the keepers returned.
	base := r.known
	if base.Accepted >= ballot || !promises.suffice(base.Record.groups()...) {
		return Record{}, errOutbid
	}
	next := base.Record.clone()
	if err := change(&next); err != nil {
		return Record{}, err
	}
	// Storing it again would spread the loss to the copies that are whole.
	if err := next.Stripped(); err != nil {
		return Record{}, err
	}
	next.succeedKeepers(base.Record, promises, ballot)
	groups := slices.Concat(base.Record.groups(), next.groups())
	if !promises.suffice(groups...) {
		return Record{}, fmt.Errorf("%w: a majority of the new keepers of the record must take part", ErrNoMajority)
	}
	to := distinct(slices.Concat(base.Record.everyone(), next.everyone()))
	if _, err := r.gather(ctx, to, proposal{Ballot: ballot, Record: &next}, groups); err != nil {
		return Record{}, err
	}
	return next, nil
}

// succeedKeepers makes any change of keepers, or of their lives, pass through a record that needs both sets.
func (r *Record) succeedKeepers(base *Record, promises answers, ballot Ballot) {
	if len(base.FormerKeepers) > 0 {
		r.Keepers = base.Keepers // One change at a time.
		return
	}
	if r.Keepers = promises.renew(r.Keepers); !slices.Equal(r.Keepers, base.Keepers) {
		r.FormerKeepers, r.KeepersSince = base.Keepers, ballot
	}
}

func (r *Register) gather(ctx context.Context, to []member.Address, p proposal, groups []Keepers) (answers, error) {
	type result struct {
		from member.Address
		vote
		err error
	}
	results := make(chan result, len(to))
	for _, address := range to {
		go func() {
			answer, err := r.propose(ctx, address, p)
			results <- result{address, answer, err}
		}()
	}
	got, before, silent := answers{}, r.known.Accepted, slices.Clone(to)
	var failure error
	var late <-chan time.Time
	for range to {
		select {
		case <-late:
			return got, nil
		case answer := <-results:
			silent = slices.DeleteFunc(silent, func(a member.Address) bool { return a == answer.from })
			r.Learn(answer.Copy)
			if failure = cmp.Or(answer.err, failure); answer.Granted && !r.known.Record.foreignTo(answer.Record) {
				got[answer.from] = answer.Life
			} else if answer.Promised == p.Ballot {
				r.highest = max(r.highest, p.Ballot+1) // Another proposer drew the same ballot.
			}
		}
		if late == nil && got.suffice(groups...) && !slices.ContainsFunc(silent, func(a member.Address) bool { return slices.Contains(r.Awaited, a) }) {
			late = time.After(stragglers)
		}
	}
	switch {
	case got.suffice(groups...):
		return got, nil
	case r.highest > p.Ballot, p.Record == nil && r.known.Accepted > before:
		return nil, errOutbid
	}
	failure = cmp.Or(failure, errors.New("some belong to another cluster"))
	return nil, fmt.Errorf("%w: %d of %d took part, and it takes a majority that hold the record: %w", ErrNoMajority, len(got), len(to), failure)
}
