//go:build bench && linux

package regression

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/prometheus/procfs"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/test/compat/baseline"
	"quorate.dev/quorate/test/local"
)

var rounds = flag.Int("rounds", 9, "how many rollouts each side gets")

// side is a cluster of one version, and a figure for each of its rollouts.
type side struct {
	*local.Cluster
	name                 string
	slowestMs, memoryMiB []float64
}

func start(t *testing.T, name, program string) *side {
	s := &side{Cluster: local.Installed(t, program), name: name}
	s.Start()
	s.AwaitHealthy()
	return s
}

// roll restarts every member under 16 writers that never rest, and then weighs the largest agent.
func (s *side) roll(t *testing.T) {
	client := s.Client()
	defer client.Close()
	traffic := s.LoadThrough(client, load.Options{Writers: 16})
	s.Run("restart", "--wait")
	result := traffic.Finish()
	if !result.Clean() {
		t.Errorf("%s: %v; target 0 failed", s.name, result)
	}
	var largest int
	for _, m := range s.AwaitHealthy().Members {
		process, err := procfs.NewProc(m.AgentPID)
		if err != nil {
			t.Fatal(err)
		}
		stat, err := process.Stat()
		if err != nil {
			t.Fatal(err)
		}
		largest = max(largest, stat.ResidentMemory())
	}
	s.slowestMs, s.memoryMiB = append(s.slowestMs, 1000*result.Slowest.Seconds()), append(s.memoryMiB, float64(largest)/(1<<20))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func compare(what string, now, then []float64) {
	fmt.Printf("%s: median %.1f, %.2f times the %.1f of %s\n      today    %.1f\n      %s  %.1f\n",
		what, median(now), median(now)/median(then), median(then), baseline.Commit, now, baseline.Commit, then)
}

func TestRolloutBesideTheBaseline(t *testing.T) {
	program, err := local.Program()
	if err != nil {
		t.Fatal(err)
	}
	then, now := start(t, baseline.Commit, baseline.Quorate(t)), start(t, "today", program)
	// A machine's speed drifts, so the sides take turns, and take turns to go first.
	order := []*side{then, now}
	for range *rounds {
		for _, s := range order {
			s.roll(t)
		}
		slices.Reverse(order)
	}
	compare("slowest request of a rollout, in ms", now.slowestMs, then.slowestMs)
	compare("largest agent after it, in MiB resident", now.memoryMiB, then.memoryMiB)
}
