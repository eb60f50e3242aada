package sim_test

import (
	"maps"
	"slices"
	"testing"

	"quorate.dev/quorate/test/sim/histories"
)

func TestPeopleAtOneStore(t *testing.T) {
	t.Parallel()
	counts := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		result := histories.Run(seed)
		if *timelines || result.Violation != nil && !t.Failed() {
			t.Logf("timeline:\n%s", result)
		}
		if v := result.Violation; v != nil {
			t.Errorf("seed %d breaks %q: %s\nreplay it with -run %s -sim.first %[1]d -sim.seeds 1", seed, v.Invariant, v.Detail, t.Name())
		}
		for what, n := range result.Counts {
			counts[what] += n
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%9d  %s", counts[what], what)
	}
	for _, what := range []string{
		"a branch: gap", "a branch: rollback", "founded: copy", "founded: successor", "a founding is refused", "a recovery is refused",
		"restored in place", "released", "an object expires",
	} {
		if *seeds >= defaultSeeds && counts[what] == 0 {
			t.Errorf("%q never occurred in %d seeds", what, *seeds)
		}
	}
}
