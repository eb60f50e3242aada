//go:build e2e && soak

package local

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"quorate.dev/quorate/test/campaign"
)

// Each bug takes a fix out. A seed is one that soon deals the scene in which the bug shows.
func TestPlantedBugsAreFound(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	buildPlanted(t, "-o", bin, "quorate.dev/quorate/cmd/quorate", "quorate.dev/quorate/cmd/quorate-agent", "quorate.dev/quorate/cmd/quorate-backup")
	for _, bug := range []struct {
		name   string
		seed   uint64
		breaks campaign.Promise
		// rewind is the only one that is dealt, if it is set. A storm can hide the bug, as by hanging the store, so it must come often.
		rewind string
	}{
		{"updates ignore sick members", 6, campaign.QuorumKept, ""},
		{"a restarted member goes it alone", 1, campaign.NoLostWrite, ""},
		{"a newcomer founds a cluster", 1, campaign.OneCluster, ""},
		{"a writer appends with no proof", 10, campaign.Restorable, "roll every disk back"},
		{"the newest history is everyone's", 3, campaign.Unspoilt, "lose most disks, and recover"},
		{"a request outlasts a pause", 3, campaign.NoLostWrite, ""},
		{"a slow member is left alone", 7, campaign.Spared, ""},
		{"a cut link is not reported", 1, campaign.Truthful, ""},
	} {
		t.Run(bug.name, func(t *testing.T) {
			t.Parallel()
			short := options(bug.seed, 200)
			short.Patience, short.Sought = 2*time.Minute, []campaign.Promise{bug.breaks}
			s := siteFor(t, filepath.Join(bin, "quorate"))
			s.Env = append(s.Env, "PLANT="+bug.name)
			subject := s.peopled()
			if bug.rewind != "" {
				subject.Rewinds = slices.DeleteFunc(subject.Rewinds, func(r campaign.Rewind) bool { return r.Name != bug.rewind })
			}
			result := campaign.Run(t.Context(), subject, short)
			if result.Violations[bug.breaks] == "" {
				t.Fatalf("want %q broken; %s", bug.breaks, result)
			}
			t.Logf("found after %d faults: %v", result.Faults, result.Violations)
		})
	}
}
