package quorum_test

import (
	"flag"
	"maps"
	"math/bits"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// TestMain seeds the property tests. -rapid.seed=0 draws a new seed.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "500") != nil {
		os.Exit(2)
	}
	m.Run()
}

// canCommit is quorum by its definition: some set of healthy voters outnumbers all the other voters.
func canCommit(voters map[member.ID]bool) bool {
	ids := slices.Sorted(maps.Keys(voters))
	for set := range uint(1) << len(ids) {
		allHealthy := true
		for i, id := range ids {
			allHealthy = allHealthy && (set&(1<<i) == 0 || voters[id])
		}
		if size := bits.OnesCount(set); allHealthy && size > len(ids)-size {
			return true
		}
	}
	return false
}

func with(voters map[member.ID]bool, id member.ID, healthy bool) map[member.ID]bool {
	changed := maps.Clone(voters)
	changed[id] = healthy
	return changed
}

const newcomer member.ID = 100

func TestArithmeticMatchesTheDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.Map(rapid.Uint64Range(1, 9), func(n uint64) member.ID { return member.ID(n) })
		voters := rapid.MapOfN(ids, rapid.Bool(), 1, 8).Draw(t, "voters")
		id, tally := ids.Draw(t, "id"), quorum.Tally(voters)
		stopped, removed := voters, maps.Clone(voters)
		if _, votes := voters[id]; votes {
			stopped = with(voters, id, false)
		}
		delete(removed, id)

		for _, check := range []struct {
			name    string
			err     error
			allowed bool
		}{
			{"CheckStop", tally.CheckStop(id), len(voters) <= 2 || canCommit(stopped)},
			{"CheckRemove", tally.CheckRemove(id), canCommit(voters) && canCommit(removed)},
			{"CheckPromote", tally.CheckPromote(), canCommit(voters) && canCommit(with(voters, newcomer, true))},
			{"CheckAdd", tally.CheckAdd(), canCommit(with(voters, newcomer, len(voters) == 1))},
		} {
			if (check.err == nil) != check.allowed {
				t.Errorf("%s: %v, want allowed=%t", check.name, check.err, check.allowed)
			}
		}

		spare, failing := -1, maps.Clone(voters)
		for _, id := range slices.Sorted(maps.Keys(voters)) {
			if failing[id] && canCommit(failing) {
				spare, failing[id] = spare+1, false
			}
		}
		if got := max(tally.Spare(), -1); got != spare {
			t.Errorf("Spare is %d, want %d", got, spare)
		}
	})
}

func TestCountTakesOnlyHealthyReportsOfVoters(t *testing.T) {
	members := member.Peers{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}, {ID: 5}, {ID: 6, Learner: true}}
	tally := quorum.Count(members, []*member.Report{
		{State: member.Serving, Raft: member.Raft{ID: 1}},
		{State: member.Maintenance, Raft: member.Raft{ID: 2}},
		{State: member.Draining, Raft: member.Raft{ID: 3}},
		nil,
		{State: member.Serving, Raft: member.Raft{ID: 6}},
		{State: member.Serving, Raft: member.Raft{ID: 7}},
	})
	if want := (quorum.Tally{1: true, 2: true, 3: false, 4: false, 5: false}); !maps.Equal(tally, want) {
		t.Errorf("got %v, want %v", tally, want)
	}
}
