package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"quorate.dev/quorate/test/plant"
)

// plantedAgent builds an agent with the bugs of testdata/plants. The variable PLANT wakes one of them.
func plantedAgent(t *testing.T) string {
	t.Helper()
	agent := filepath.Join(t.TempDir(), "agent")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s",
		"-overlay", plant.Overlay(t, "testdata/plants"), "-o", agent, "quorate.dev/quorate/cmd/quorate-agent")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("the plants no longer fit the product: %v\n%s", err, out)
	}
	return agent
}

// The campaign that finds the bugs is long. This notices at once when a refactor has removed what they wrap.
func TestPlantsCompile(t *testing.T) { plantedAgent(t) }
