package sim_test

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/test/sim"
)

const defaultSeeds = 200

var (
	seeds     = flag.Uint64("sim.seeds", defaultSeeds, "how many seeds the campaign runs")
	firstSeed = flag.Uint64("sim.first", 0, "the campaign's first seed")
	timelines = flag.Bool("sim.timelines", false, "print the timeline of a seed that passes too")
)

// A run keeps little and allocates much, so the collector's default pace would take a third of the time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1500)
	m.Run()
}

// A campaign that never gets this far would pass for the wrong reason.
var mustOccur = []string{
	"commit AddLearner", "commit Promote", "commit Remove", "commit Secure", "etcd upgrades", "etcd downgrades", "rotation completes",
	"removed while it votes", "stop in turn", "eviction refused", "order refused", "a person recovers", "data is put back", "ends abandoned", "ends settled",
	"verdict: Syncs", "verdict: RoundTrips", "a read returns late",
}

// runAll uses every core, and gives the results in the order of their seeds.
func runAll(count uint64, options sim.Options, each func(seed uint64, result sim.Result)) {
	pending := make(chan chan sim.Result, runtime.GOMAXPROCS(0))
	go func() {
		defer close(pending)
		for seed := *firstSeed; seed < *firstSeed+count; seed++ {
			result := make(chan sim.Result, 1)
			pending <- result
			go func() { result <- sim.Run(seed, options) }()
		}
	}()
	seed := *firstSeed
	for result := range pending {
		each(seed, <-result)
		seed++
	}
}

func report(t *testing.T, seed uint64, result sim.Result) {
	t.Helper()
	if *timelines || result.Violation != nil && !t.Failed() {
		t.Logf("timeline:\n%s", result)
	}
	if result.Violation != nil {
		t.Errorf("%v\nreplay it with -run %s -sim.first %d -sim.seeds 1", result.Violation, t.Name(), seed)
	}
}

func TestCampaign(t *testing.T) {
	campaign(t, sim.Options{}, slices.DeleteFunc(slices.Concat(mustOccur, declaredSteps(t), declaredStates(t)), func(what string) bool {
		return slices.Contains(needTwoSites, what)
	}))
}

// needTwoSites must occur in their own campaign.
var needTwoSites = []string{
	"Step Demote", "Step RecordDemotion", "Step Follow", "Step RecordPromotion", "Step InstallCopies", "Step StartVoters",
	"Errand Demote", "Errand Reinstate", "Errand Follow", "Stage Settling", "State Standby",
	"a switchover", "a failover", "a claim is lost", "a stale token", "an old manifest", "a command is cut short", "ends with one primary",
}

func TestTwoSites(t *testing.T) { campaign(t, sim.Options{Calm: sim.Sites}, needTwoSites) }

func campaign(t *testing.T, options sim.Options, mustOccur []string) {
	counts := map[string]int{}
	runAll(*seeds, options, func(seed uint64, result sim.Result) {
		report(t, seed, result)
		for what, n := range result.Counts {
			counts[what] += n
		}
	})
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%9d  %s", counts[what], what)
	}
	for _, what := range mustOccur {
		if *seeds >= defaultSeeds && counts[what] == 0 {
			t.Errorf("%q never occurred in %d seeds", what, *seeds)
		}
	}
}

func TestAMoveKeepsTheSpareVoteThroughEveryEvent(t *testing.T) {
	removed := 0
	runAll(max(1, *seeds/10), sim.Options{Calm: sim.Moves}, func(seed uint64, result sim.Result) {
		report(t, seed, result)
		removed += result.Counts["removed while it votes"]
	})
	if *seeds >= defaultSeeds && removed == 0 {
		t.Error("no member that had clients was moved")
	}
}

func TestASlowMemberIsSparedAndOneThatFlapsIsDamped(t *testing.T) {
	runAll(max(1, *seeds/25), sim.Options{Calm: sim.Slowness}, func(seed uint64, result sim.Result) { report(t, seed, result) })
}

func TestSevenMembersWithTheLongestDrainDelayRebootInTurn(t *testing.T) {
	runAll(max(1, *seeds/100), sim.Options{Calm: sim.Reboots}, func(seed uint64, result sim.Result) { report(t, seed, result) })
}

func TestALeaderWhoseFollowersAreCutStays(t *testing.T) {
	runAll(max(1, *seeds/25), sim.Options{Calm: sim.CutLink}, func(seed uint64, result sim.Result) { report(t, seed, result) })
}

func TestASeedFixesTheRun(t *testing.T) {
	for seed := range uint64(4) {
		if diff := cmp.Diff(sim.Run(seed, sim.Options{}), sim.Run(seed, sim.Options{})); diff != "" {
			t.Errorf("two runs of seed %d differ:\n%s", seed, diff)
		}
	}
}

// `quorate plan` may be run at any moment, so a forecast must end whatever it starts from.
func TestForecastEndsFromAnyObservation(t *testing.T) {
	endless := make(chan string, 1)
	options := sim.Options{OnDecision: func(outcome coordinate.Outcome) {
		if outlook := forecast.Forecast(outcome.Survey.Spec, outcome.Survey.Observation); outlook.End.Reason == forecast.ReasonTooManySteps {
			select {
			case endless <- fmt.Sprintf("from %q the forecast goes on for ever, with %s", outcome.Decision, outlook.Steps[forecast.MaxSteps-6:]):
			default:
			}
		}
	}}
	for _, options.Calm = range []sim.Story{"", sim.Sites} {
		runAll(max(1, *seeds/10), options, func(seed uint64, _ sim.Result) {
			if len(endless) > 0 {
				t.Errorf("at about seed %d: %s", seed, <-endless)
			}
		})
	}
}
