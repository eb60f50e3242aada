//go:build bench && linux

package regression

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"quorate.dev/quorate/test/compat/baseline"
)

// The two trees are built at once, so that the machine's drift meets both, and are compared by CPU time.
func TestColdBuildBesideTheBaseline(t *testing.T) {
	var seconds [2]float64
	var group sync.WaitGroup
	for i, tree := range []string{"../../..", baseline.Source(t)} {
		cmd := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", t.TempDir(), "./cmd/quorate")
		cmd.Dir, cmd.Env = tree, append(os.Environ(), "GOFLAGS=", "GOCACHE="+t.TempDir())
		group.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
				return
			}
			seconds[i] = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		})
	}
	group.Wait()
	compare("a cold build of quorate, in seconds of CPU (target 0.75 times)", seconds[:1], seconds[1:])
}

func TestWhatAPodCopiesBesideTheBaseline(t *testing.T) {
	var megabytes [2]float64
	for i, tree := range []string{"../../..", baseline.Source(t)} {
		image, pod := t.TempDir(), t.TempDir()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", `go build -buildvcs=false -ldflags=-s -o "$0/" ./cmd/...; "$0/quorate-agent" install "$1"`, image, pod)
		cmd.Dir = tree
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		copied, _ := filepath.Glob(filepath.Join(pod, "*"))
		for _, path := range copied {
			info, err := os.Stat(path)
			if err != nil {
				t.Fatal(err)
			}
			megabytes[i] += float64(info.Size()) / 1e6
		}
	}
	compare("what each pod copies, in MB (target 0.67 times)", megabytes[:1], megabytes[1:])
}
