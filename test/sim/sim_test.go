package sim_test

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/test/sim"
)

const defaultSeeds = 60

var (
	seeds     = flag.Uint64("sim.seeds", defaultSeeds, "how many seeds the campaign runs")
	firstSeed = flag.Uint64("sim.first", 0, "the campaign's first seed")
	timelines = flag.Bool("sim.timelines", false, "print the timeline of a seed that passes too")
)

// A campaign that never gets this far would pass for the wrong reason.
var mustOccur = strings.Split(
	"plan.CreateHomes,plan.RecordFounding,plan.RecordClusterID,plan.DeliverGrants,plan.Restart,plan.Resize,plan.HandOff,"+
		"plan.SetAside,plan.Retire,plan.Drain,plan.Discard,plan.Park,plan.Wake,commit AddLearner,commit Promote,commit Remove,"+
		"plan.SetCourse,plan.Downgrade,etcd upgrades,etcd downgrades,rotation completes,commit Secure,removed while it votes,ends abandoned,"+
		"stop in turn,turn withdrawn,eviction refused,order fenced,ends settled", ",")

func TestCampaign(t *testing.T) {
	t.Parallel()
	counts := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		result := sim.Run(seed, sim.Product())
		if *timelines || result.Violation != nil && !t.Failed() {
			t.Logf("timeline:\n%s", result)
		}
		if result.Violation != nil {
			t.Errorf("%v\nreplay it with -run Campaign -sim.first %d -sim.seeds 1", result.Violation, seed)
		}
		for what, n := range result.Counts {
			counts[what] += n
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%9d  %s", counts[what], what)
	}
	for _, what := range mustOccur {
		if *seeds >= defaultSeeds && counts[what] == 0 {
			t.Errorf("%q never occurred in %d seeds", what, *seeds)
		}
	}
}

func TestASeedFixesTheRun(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		if diff := cmp.Diff(sim.Run(seed, sim.Product()), sim.Run(seed, sim.Product())); diff != "" {
			t.Errorf("two runs of seed %d differ:\n%s", seed, diff)
		}
	}
}

// `quorate plan` may be run at any moment, so a forecast must end whatever it starts from.
func TestForecastEndsFromAnyObservation(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+max(1, *seeds/10); seed++ {
		policy, tried := sim.Product(), map[string]bool{}
		policy.Next = func(want plan.Spec, seen plan.Observation) plan.Decision {
			decision := plan.Next(want, seen)
			if !tried[decision.Message] {
				tried[decision.Message] = true
				if outlook := forecast.Forecast(want, seen); outlook.End.Reason == forecast.ReasonTooManySteps {
					t.Fatalf("seed %d: from %q the forecast goes on for ever, with %s", seed, decision, outlook.Steps[forecast.MaxSteps-6:])
				}
			}
			return decision
		}
		sim.Run(seed, policy)
	}
}
