//go:build e2e && soak

package local

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/test/local"
)

var calmFor = flag.Duration("calm-for", 30*time.Minute, "how long clusters with no slow member are kept busy")

func TestNoFalseVerdict(t *testing.T) {
	const spec = "placement: {zones: [a, b, c]}\ncompaction: {keep: 1m}\nbackup: {url: %q}"
	t.Run("on the machine's disk", func(t *testing.T) {
		t.Parallel()
		c := local.NewWith(t, os.Getenv(programVariable), t.TempDir())
		c.Start("-f", c.File(fmt.Sprintf(spec, "file://"+t.TempDir())))
		keepBusy(t, c, true)
	})
	t.Run("with a zone 30 ms away", func(t *testing.T) {
		t.Parallel()
		s := siteWith(t, fmt.Sprintf(spec, "file://"+t.TempDir()))
		defer badLink(t, s.group(s.Status().Members[0]), 2*30*time.Millisecond, 0)()
		keepBusy(t, s.Cluster, false)
	})
}

// keepBusy goes round all that looks like slowness. A restart is followed by a comparison of hashes.
func keepBusy(t *testing.T, c *local.Cluster, starve bool) {
	members, client := c.AwaitHealthy().Members, c.Client()
	for i := range 100 {
		must(client.Put(c.Context(), fmt.Sprint("/data/", i), strings.Repeat("x", 1<<20)))
	}
	rounds, requests, failed := 0, 0, 0
	for end := time.Now().Add(*calmFor); time.Now().Before(end); rounds++ {
		// One member has readers of its own.
		reading, stop := context.WithCancel(t.Context())
		reader := c.Client(members[rounds%3].ClientURL)
		go func() {
			for ; reading.Err() == nil; time.Sleep(50 * time.Millisecond) {
				_, _ = reader.Get(reading, "/data/1")
			}
		}()
		traffic := c.LoadThrough(client, load.Options{Writers: 8, Pause: 50 * time.Millisecond, ValueSize: 4000, LargeWrites: 5000})
		for _, command := range [][]string{{"backup", "now"}, {"backup", "verify"}, {"defrag"}, {"restart", "--wait"}} {
			if out, code := c.Try(command...); code != 0 {
				t.Logf("quorate %v: %s", command, out)
			}
			time.Sleep(10 * time.Second)
		}
		for range 4 * runtime.NumCPU() {
			if starve {
				go func() { _ = exec.CommandContext(reading, "sh", "-c", "while :; do :; done").Run() }()
			}
		}
		time.Sleep(20 * time.Second)
		stop()
		_ = reader.Close()
		result := traffic.Finish()
		requests, failed = requests+result.Requests, failed+result.Failed
	}
	for _, m := range members {
		for line := range strings.Lines(c.Log(m.Name)) {
			if strings.Contains(line, "it is slow: ") {
				t.Error(line)
			}
		}
	}
	t.Logf("%d rounds, %d requests, %d failed", rounds, requests, failed)
}

func TestFiveMembersWithTheLongestDrainDelayAllRebootInTurn(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "replicas: 5\ndrainDelay: 2m")
	before, traffic := s.Status(), s.LoadThrough(s.Client(), load.Options{Writers: 1, Pause: time.Second})
	s.signal(syscall.SIGTERM, victim{}, isAgent)
	for _, m := range before.Members {
		for s.Status().Member(m.Name).AgentPID == m.AgentPID {
			time.Sleep(10 * time.Second)
		}
		if strings.Contains(s.Log(m.Name), "stops with no turn") {
			t.Fatalf("%s stopped with no turn", m.Name)
		}
	}
	s.AwaitHealthy()
	traffic.MustBeClean()
}
