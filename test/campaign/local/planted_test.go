//go:build e2e

package local

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/test/campaign"
)

// edit replaces one piece of the product's source.
type edit struct{ file, old, replacement string }

// plant builds an agent with the edits, and leaves the checkout as it is.
func plant(t *testing.T, edits []edit) string {
	t.Helper()
	dir, root := t.TempDir(), must(filepath.Abs("../../.."))
	replace := map[string]string{}
	for _, e := range edits {
		path := filepath.Join(root, e.file)
		source := string(must(os.ReadFile(path)))
		if strings.Count(source, e.old) != 1 {
			t.Fatalf("%s no longer has %q once", e.file, e.old)
		}
		replace[path] = filepath.Join(dir, strings.ReplaceAll(e.file, "/", "-"))
		write(t, replace[path], strings.Replace(source, e.old, e.replacement, 1))
	}
	overlay, agent := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "agent")
	write(t, overlay, string(must(json.Marshal(map[string]map[string]string{"Replace": replace}))))
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-overlay", overlay, "-o", agent, "./cmd/quorate-agent")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// An agent looks for its backup worker beside itself.
	if err := os.Symlink(os.Getenv(programVariable), filepath.Join(dir, "quorate")); err != nil {
		t.Fatal(err)
	}
	return agent
}

func TestPlantedBugsAreFound(t *testing.T) {
	for name, bug := range map[string]struct {
		edits  []edit
		breaks []campaign.Promise
	}{
		"updates ignore sick members": {[]edit{
			{"internal/core/plan/checks.go", "func (s *situation) checkRestart(seat Seat) *Decision {", "func (s *situation) checkRestart(seat Seat) *Decision { if true { return nil }"},
			{"internal/agent/restart.go", "may = withAllOthersHealthy", "may = func(*member.Report, []*member.Report) error { return nil }"},
		}, []campaign.Promise{campaign.QuorumKept}},
		"a restarted member goes it alone": {[]edit{
			{"internal/etcd/etcdproc/args.go", `"initial-cluster-state": "existing",`, `"initial-cluster-state": "existing", "force-new-cluster": "true",`},
		}, []campaign.Promise{campaign.Linearizable, campaign.NoLostWrite}},
		"a newcomer founds a cluster": {[]edit{
			{"internal/etcd/etcdproc/args.go", `state = "existing"`, `cluster = []string{string(l.Config.Name) + "=" + l.Config.Address.PeerURL()}`},
		}, []campaign.Promise{campaign.OneCluster}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			short := options(*seed, 200)
			short.Patience, short.Sought = time.Minute, bug.breaks
			result := campaign.Run(t.Context(), newSite(t, plant(t, bug.edits)).subject(), short)
			if slices.ContainsFunc(bug.breaks, func(promise campaign.Promise) bool { return result.Violations[promise] == "" }) {
				t.Fatalf("want %q broken; %s", bug.breaks, result)
			}
			t.Logf("found after %d faults: %v", result.Faults, result.Violations)
		})
	}
}
