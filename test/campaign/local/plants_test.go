package local

import (
	"os"
	"os/exec"
	"testing"

	"quorate.dev/quorate/test/plant"
)

// buildPlanted runs go build with the bugs of testdata/plants. The variable PLANT wakes one of them.
func buildPlanted(t *testing.T, args ...string) {
	t.Helper()
	build := exec.CommandContext(t.Context(), "go", append([]string{"build", "-buildvcs=false", "-ldflags=-s", "-overlay", plant.Overlay(t, "testdata/plants")}, args...)...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("the plants no longer fit the product: %v\n%s", err, out)
	}
}

// The campaign that finds the bugs is long. This notices at once when a refactor has removed what they wrap.
func TestPlantsCompile(t *testing.T) {
	buildPlanted(t, "quorate.dev/quorate/internal/core/plan", "quorate.dev/quorate/internal/core/lifecycle",
		"quorate.dev/quorate/internal/core/quorum", "quorate.dev/quorate/internal/etcd/etcdproc", "quorate.dev/quorate/internal/backup/catalog")
}
