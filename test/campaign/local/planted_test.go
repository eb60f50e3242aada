//go:build e2e && soak

package local

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"quorate.dev/quorate/test/campaign"
)

func TestPlantedBugsAreFound(t *testing.T) {
	agent := plantedAgent(t)
	// An agent looks for its backup worker beside itself.
	if err := os.Symlink(os.Getenv(programVariable), filepath.Join(filepath.Dir(agent), "quorate")); err != nil {
		t.Fatal(err)
	}
	for bug, breaks := range map[string][]campaign.Promise{
		"updates ignore sick members":      {campaign.QuorumKept},
		"a restarted member goes it alone": {campaign.Linearizable, campaign.NoLostWrite},
		"a newcomer founds a cluster":      {campaign.OneCluster},
	} {
		t.Run(bug, func(t *testing.T) {
			t.Parallel()
			short := options(*seed, 200)
			short.Patience, short.Sought = time.Minute, breaks
			result := campaign.Run(t.Context(), newSite(t, "AGENT="+agent, "PLANT="+bug).subject(), short)
			if slices.ContainsFunc(breaks, func(promise campaign.Promise) bool { return result.Violations[promise] == "" }) {
				t.Fatalf("want %q broken; %s", breaks, result)
			}
			t.Logf("found after %d faults: %v", result.Faults, result.Violations)
		})
	}
}
