package quorum_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

func TestCompare(t *testing.T) {
	round := member.HashOrder{Round: "this", Revision: 9}
	// Each voter is a letter for its hash, or has no answer (-), another round (r) or another compaction (c).
	for voters, want := range map[string]quorum.Comparison{
		"AAA":   {Majority: true, Complete: true},
		"AAB":   {Majority: true, Complete: true, Split: true, Dissenters: []member.ID{3}},
		"BAA":   {Majority: true, Complete: true, Split: true, Dissenters: []member.ID{1}},
		"ABC":   {Complete: true, Split: true},
		"AB-":   {Split: true},
		"AA-":   {Majority: true},
		"AAr":   {Majority: true},
		"AAc":   {Majority: true},
		"Acc":   {},
		"AB":    {Complete: true, Split: true},
		"AABB":  {Complete: true, Split: true},
		"AAB--": {Split: true},
		"ABACA": {Majority: true, Complete: true, Split: true, Dissenters: []member.ID{2, 4}},
	} {
		// A learner's hash counts for nothing.
		reports := []*member.Report{{
			Raft:     member.Raft{ID: 99},
			Database: member.Database{Hash: member.Hash{HashOrder: round, Sum: 'A'}},
		}}
		var ids []member.ID
		for i, letter := range voters {
			r := &member.Report{
				Raft:     member.Raft{ID: member.ID(i + 1)},
				Database: member.Database{Hash: member.Hash{HashOrder: round, Sum: uint32(letter)}},
			}
			switch ids = append(ids, r.ID); letter {
			case '-':
				r = nil
			case 'r':
				r.Hash.Round = "another"
			case 'c':
				r.Hash.Compacted = 5
			}
			reports = append(reports, r)
		}
		want.Round = round
		if diff := cmp.Diff(want, quorum.Compare(reports[1].Hash, ids, reports), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", voters, diff)
		}
	}
}

func TestMembersThatHaveHashedNothingDoNotAgree(t *testing.T) {
	c := healthyCluster(3)
	if got := quorum.Compare(c[0].Hash, c[0].Members.Voters(), c); got.Majority || got.Complete {
		t.Errorf("got %+v", got)
	}
}
