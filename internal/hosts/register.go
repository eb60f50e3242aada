package hosts

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"quorate.dev/quorate/internal/agentapi"
	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/quorum"
)

const (
	maxAttempts = 12
	// proposerBits of a ballot are random, so that two proposers do not share one.
	proposerBits = 24
	// stragglers is how long a proposal that has its majority goes on reaching the other hosts.
	stragglers = 50 * time.Millisecond
)

// ErrNoMajority is the error for a change that too few agents took part in.
var ErrNoMajority = errors.New("too few agents answer")

var errOutbid = errors.New("other changes keep coming first")

// Register reads and changes the record by CASPaxos. It is not safe for concurrent use.
type Register struct {
	propose func(context.Context, member.Address, proposal) (Copy, error)
	// known is the newest copy seen, which says whom to ask. It may not have been chosen.
	known   Copy
	highest Ballot
}

// NewRegister returns a register that starts from a copy, however old.
func NewRegister(pool *agentapi.Pool, known Copy) *Register {
	return &Register{known: known, propose: func(ctx context.Context, to member.Address, p proposal) (Copy, error) {
		return proposeRoute.Call(ctx, pool.At(to.Agent()), p)
	}}
}

// Known is the newest copy seen.
func (r *Register) Known() Copy { return Copy{Accepted: r.known.Accepted, Record: r.known.Record} }

func (r *Register) learn(other Copy) {
	r.highest = max(r.highest, other.Promised, other.Accepted)
	if other.Record != nil && (r.known.Record == nil || other.Accepted > r.known.Accepted) {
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
		if slices.Equal(record.Keepers, chosen.Keepers) && slices.Equal(record.FormerKeepers, chosen.FormerKeepers) {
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
		case <-time.After(rand.N(time.Duration(attempt*attempt) * 5 * time.Millisecond)):
		case <-ctx.Done():
			return Record{}, ctx.Err()
		}
	}
}

func (r *Register) attempt(ctx context.Context, change func(*Record) error) (Record, error) {
	ballot := (max(r.highest, r.known.Accepted)>>proposerBits+1)<<proposerBits | rand.N[Ballot](1<<proposerBits)
	r.highest = ballot
	asked := r.known.Record
	promises, err := r.gather(ctx, asked.everyone(), proposal{Ballot: ballot}, func(got answers) bool { return got.recall(asked.groups()) })
	if err != nil {
		return Record{}, err
	}
	// The known copy has been accepted too, so it is as good a base as any that the keepers returned.
	base := r.known
	if base.Accepted >= ballot || !promises.recall(base.Record.groups()) {
		return Record{}, errOutbid
	}
	next := base.Record.clone()
	if err := change(&next); err != nil {
		return Record{}, err
	}
	groups := slices.Concat(base.Record.groups(), next.groups())
	to := distinct(slices.Concat(base.Record.everyone(), next.everyone()))
	if _, err := r.gather(ctx, to, proposal{Ballot: ballot, Record: &next}, func(got answers) bool { return got.majority(groups) }); err != nil {
		return Record{}, err
	}
	return next, nil
}

// answers has the copy of each agent that granted a proposal.
type answers map[member.Address]Copy

func (a answers) count(group []member.Address) (granted, holders int) {
	for _, address := range group {
		if held, ok := a[address]; ok {
			if granted++; held.Record != nil {
				holders++
			}
		}
	}
	return granted, holders
}

func (a answers) majority(groups [][]member.Address) bool {
	return !slices.ContainsFunc(groups, func(group []member.Address) bool {
		granted, _ := a.count(group)
		return granted < quorum.Of(len(group))
	})
}

// recall reports whether the answers must include the last chosen record. A wiped agent has forgotten
// what it stored, so it counts toward that only when nobody is missing.
func (a answers) recall(groups [][]member.Address) bool {
	return a.majority(groups) && !slices.ContainsFunc(groups, func(group []member.Address) bool {
		granted, holders := a.count(group)
		return granted < len(group) && holders+quorum.Of(len(group)) <= len(group)
	})
}

func (r *Register) gather(ctx context.Context, to []member.Address, p proposal, enough func(answers) bool) (answers, error) {
	type result struct {
		from member.Address
		held Copy
		err  error
	}
	results := make(chan result, len(to))
	for _, address := range to {
		go func() {
			held, err := r.propose(ctx, address, p)
			results <- result{address, held, err}
		}()
	}
	got, before := answers{}, r.known.Accepted
	var failure error
	var late <-chan time.Time
	for range to {
		select {
		case <-late:
			return got, nil
		case answer := <-results:
			if r.learn(answer.held); answer.err != nil {
				failure = answer.err
			} else if answer.held.Promised == p.Ballot {
				got[answer.from] = answer.held
			}
		}
		if late == nil && enough(got) {
			late = time.After(stragglers)
		}
	}
	switch {
	case enough(got):
		return got, nil
	case r.highest > p.Ballot, p.Record == nil && r.known.Accepted > before:
		return nil, errOutbid
	}
	return nil, fmt.Errorf("%w: %d of %d took part, and it takes a majority that hold the record: %w", ErrNoMajority, len(got), len(to), failure)
}
