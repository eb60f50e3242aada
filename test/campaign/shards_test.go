package campaign

import (
	"slices"
	"testing"
)

func TestShardsAreResumedAndAddedUp(t *testing.T) {
	shards := Shards(t.TempDir())
	for seed, place := range []string{"local", "local", "lab"} {
		if err := shards.Keep(place, Result{Seed: uint64(seed), Faults: 10, Kinds: map[string]int{"often": 1, "never": 0, place: 1}}); err != nil {
			t.Fatal(err)
		}
	}
	if !shards.Has("local", 1) || shards.Has("local", 2) || Shards("").Has("local", 1) {
		t.Error("the wrong seeds would be run again")
	}
	if lab, err := shards.Sum("lab"); err != nil || lab.Faults != 10 {
		t.Errorf("the lab has %v, %v", lab, err)
	}
	if all, err := shards.Sum("*"); err != nil || all.Faults != 30 || !slices.Equal(all.Rarer(2), []string{"lab", "never"}) {
		t.Errorf("all have %v, %v, and lack %v", all, err, all.Rarer(2))
	}
}
