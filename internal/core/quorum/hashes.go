package quorum

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Comparison is what the voters' hashes say.
type Comparison struct {
	// Round is what was asked.
	Round member.HashOrder
	// Majority is set if a quorum of voters have the same hash. Dissenters are then those with another.
	Majority   bool
	Dissenters []member.ID
	// Split is set if any two hashes differ, and Complete if every voter gave one.
	Split, Complete bool
}

// Compare judges the hashes of the round that the given member took part in. Reports may be nil.
func Compare(asker member.Hash, voters []member.ID, reports []*member.Report) Comparison {
	sums, counts := map[member.ID]uint32{}, map[uint32]int{}
	for _, r := range reports {
		if r != nil && asker.Round != "" && slices.Contains(voters, r.ID) && r.Hash.HashOrder == asker.HashOrder && r.Hash.Compacted == asker.Compacted {
			sums[r.ID] = r.Hash.Sum
		}
	}
	for _, sum := range sums {
		counts[sum]++
	}
	result := Comparison{Round: asker.HashOrder, Split: len(counts) > 1, Complete: len(sums) == len(voters)}
	for agreed, count := range counts {
		if count >= Of(len(voters)) {
			result.Majority = true
			result.Dissenters = slices.DeleteFunc(slices.Clone(voters), func(id member.ID) bool {
				sum, answered := sums[id]
				return !answered || sum == agreed
			})
		}
	}
	return result
}
