//go:build tally

package campaign

import (
	"flag"
	"maps"
	"slices"
	"testing"
)

var shards = flag.String("shards", "", "the directory of the results")

func TestTheShardsAreEnough(t *testing.T) {
	const faults, inTheLab, ofEachKind = 3000, 300, 5
	all, err := Shards(*shards).Sum("*")
	lab, labErr := Shards(*shards).Sum("lab")
	if err != nil || labErr != nil {
		t.Fatal(err, labErr)
	}
	for _, kind := range slices.Sorted(maps.Keys(all.Kinds)) {
		t.Logf("%5d  %s", all.Kinds[kind], kind)
	}
	t.Logf("%d faults, %d of them in the lab; %d changes; %d requests acknowledged, %d failed", all.Faults, lab.Faults, all.Changes, all.Acknowledged, all.Failed)
	if rare := all.Rarer(ofEachKind); all.Faults < faults || lab.Faults < inTheLab || len(rare) > 0 {
		t.Errorf("want %d faults, %d of them in the lab; and these occurred under %d times: %q", faults, inTheLab, ofEachKind, rare)
	}
}
