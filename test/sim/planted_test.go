package sim_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/test/plant"
	"quorate.dev/quorate/test/sim"
	"quorate.dev/quorate/test/sim/histories"
)

// patience is how many seeds the simulator gets to find a bug.
const patience = 5000

// stories has the calm run that checks an invariant, where a storm does not.
var stories = map[sim.Invariant]sim.Story{
	sim.SpareVoteStays: sim.Moves, sim.SlowMembersAreSpared: sim.Slowness, sim.FlappingIsDamped: sim.Slowness, sim.RebootsTakeTurns: sim.Reboots,
	sim.HandOffsAreChecked: sim.CutLink, sim.SwitchoversLoseNothing: sim.Sites, sim.OnePrimary: sim.Sites,
}

func TestPlantedBugsAreFound(t *testing.T) {
	search := filepath.Join(t.TempDir(), "search")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-overlay", plant.Overlay(t, "testdata/plants"), "-o", search, "./testdata/search")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build with the plants: %v\n%s", err, out)
	}
	for _, bug := range []struct {
		name   string
		breaks sim.Invariant
		// first is a seed that found it once. If it no longer does, the search only takes longer.
		first uint64
	}{
		// In the lifecycle.
		{"an ended epoch is served until etcd stops", sim.EndedEpochStops, 78},
		{"turns are not announced", sim.StopKeepsQuorum, 936},
		{"a grant is used twice", sim.EmptyDiskWaits, 119},
		{"a join during a downgrade", sim.Settles, 195},
		{"a retiring member stops before it is removed", sim.SpareVoteStays, 0},
		{"a new epoch opens its gate at once", sim.UsersComeFirst, 48},
		{"no member asks the store for a fence", sim.FencedDataStaysDown, 8},
		{"data that is put back is of no use", sim.Settles, 5},
		{"a slow member is left alone", sim.SlowMembersAreSpared, 0},
		{"a fixed grace period", sim.RebootsTakeTurns, 0},
		{"a hand-off is taken on trust", sim.HandOffsAreChecked, 0},
		// In the verdict.
		{"relapses are forgotten", sim.FlappingIsDamped, 0},
		{"slowness with no comparison", sim.VerdictsAreTrue, 0},
		// In the arithmetic and the planner.
		{"turns with no quorum check", sim.StopKeepsQuorum, 4},
		{"a planner with no quorum check", sim.PlanKeepsQuorum, 7},
		{"members taken by number", sim.SickFirst, 19},
		{"flags are not checked", sim.MisspellingsAreCaught, 0},
		{"a planner that never promotes", sim.Settles, 0},
		{"a removal with no drain", sim.DrainBeforeRemove, 4},
		{"straight to the spec's version", sim.OneMinorAtATime, 192},
		{"no patch floors", sim.FloorFirst, 22},
		{"a downgrade by swapping binaries", sim.DataStaysReadable, 73},
		{"a rotation that waits for no files", sim.PeersTrustEachOther, 135},
		{"a rotation with no restarts", sim.PeersTrustEachOther, 131},
		{"every peer secured at once", sim.PeersCanDial, 29},
		{"Join taken for TakeOver", sim.OldMembersStay, 8},
		{"scaling to zero in an adoption", sim.OldMembersKeepQuorum, 9},
		{"a slow leader is taken for none", sim.RecoveryIsNeeded, 12},
		{"a request outlasts a pause", sim.NoRequestLiesInWait, 19},
		{"any demoted database will do", sim.SwitchoversLoseNothing, 0},
		{"every claim is allowed", sim.OnePrimary, 0},
		{"a restore that is never spent", sim.EpochsAreAskedFor, 14},
	} {
		t.Run(bug.name, func(t *testing.T) {
			t.Parallel()
			options := sim.Options{Calm: stories[bug.breaks]}
			seed := find(t, search, bug.name, fmt.Sprint("-first=", bug.first), fmt.Sprint("-calm=", options.Calm), string(bug.breaks))
			if violation := sim.Run(seed, options).Violation; violation != nil {
				t.Errorf("the seed fails with no bug too: %v", violation)
			}
		})
	}
	// In the catalog.
	for name, breaks := range map[string]histories.Invariant{
		"the newest history is everyone's":       histories.RecoversItsOwn,
		"a copy expires its source":              histories.CopiesSpareSource,
		"a writer appends with no proof":         histories.RestoresExisted,
		"founding beside newer backups":          histories.NothingLeftBehind,
		"a founding request that is never spent": histories.NothingLeftBehind,
		"any backlog is read":                    histories.BacklogsArePassed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if violation := histories.Run(find(t, search, name, "-histories", string(breaks))).Violation; violation != nil {
				t.Errorf("the seed fails with no bug too: %v", violation)
			}
		})
	}
}

// find returns a seed that shows the bug.
func find(t *testing.T, search, bug string, args ...string) (seed uint64) {
	t.Helper()
	command := exec.CommandContext(t.Context(), search, append([]string{fmt.Sprint("-seeds=", patience)}, args...)...)
	command.Env = append(os.Environ(), "PLANT="+bug)
	out, err := command.CombinedOutput()
	timeline, violation, found := strings.Cut(string(out), "\nseed ")
	if _, unnamed := fmt.Sscan(violation, &seed); err != nil || !found || unnamed != nil || !strings.Contains(timeline, "\n") {
		t.Fatalf("want a timeline and a seed: %v\n%s", err, out)
	}
	t.Log("seed " + violation)
	return seed
}
