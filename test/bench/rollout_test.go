//go:build bench

package bench

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/test/local"
)

var plotPath = flag.String("plot", "../../docs/rollout.svg", "where the plot of a rollout goes")

// under runs something under 16 writers that never rest, a watch and a lease.
func under(t *testing.T, client *clientv3.Client, work func()) load.Result {
	t.Helper()
	defer client.Close()
	run := must(load.Start(t.Context(), client, load.Options{Writers: 16}))
	time.Sleep(time.Second)
	work()
	time.Sleep(time.Second)
	result := must(run.Finish(t.Context()))
	if result.LostWrites > 0 || result.LostEvents > 0 {
		t.Errorf("traffic: %v", result)
	}
	return result
}

type series []load.Result

func (s series) failed() (counts []int) {
	for _, result := range s {
		counts = append(counts, result.Failed)
	}
	return counts
}

func (s series) slowest() (times []time.Duration) {
	for _, result := range s {
		times = append(times, result.Slowest.Round(time.Millisecond))
	}
	return times
}

// typical is the run whose slowest request is the median.
func (s series) typical() load.Result { return s[slices.Index(s.slowest(), median(s.slowest()))] }

func TestRollout(t *testing.T) {
	c, b := local.Up(t, "etcd: {listeners: Split}"), bare(t)
	var ours, theirs series
	for range *runs {
		ours = append(ours, under(t, c.Client(), func() { c.Run("restart", "--wait") }))
		theirs = append(theirs, under(t, b.Client(), func() {
			for _, m := range slices.Backward(b.Members) {
				m.Stop(syscall.SIGTERM)
				b.Start(m)
				awaitWrite(t, func() *clientv3.Client { return b.Client(m.ClientURL) }, m.ClientURL)
			}
		}))
	}
	require(t, slices.Max(ours.failed()) == 0, "failed requests per rollout: %v; bare etcd %v; target 0", ours.failed(), theirs.failed())
	judge(median(ours.slowest()) <= 100*time.Millisecond, "slowest request: median %s of %v; bare etcd %s of %v; target 100ms",
		median(ours.slowest()), ours.slowest(), median(theirs.slowest()), theirs.slowest())
	if err := os.WriteFile(*plotPath, plot(panel{"quorate restart", ours.typical()}, panel{"bare etcd, restarted by number", theirs.typical()}), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestScalingAndReplacement(t *testing.T) {
	const split = "etcd: {listeners: Split}\n"
	c := local.Up(t, split)
	var growing, shrinking, replacing series
	for range *runs {
		growing = append(growing, under(t, c.Client(), func() { c.Apply(split + "replicas: 5") }))
		shrinking = append(shrinking, under(t, c.Client(), func() { c.Apply(split + "replicas: 3") }))
		replacing = append(replacing, under(t, c.Client(), func() { c.Run("member", "replace", c.Status().Leader, "--wait") }))
	}
	for what, s := range map[string]series{"3 to 5": growing, "5 to 3": shrinking, "the leader's replacement": replacing} {
		require(t, slices.Max(s.failed()) == 0, "failed requests in %s: %v; target 0", what, s.failed())
		judge(median(s.slowest()) <= 250*time.Millisecond, "slowest request in %s: median %s of %v; target 250ms", what, median(s.slowest()), s.slowest())
	}
}

func TestRolloutsWithLargeWrites(t *testing.T) {
	for _, listeners := range []string{"Split", "Shared"} {
		for _, size := range []int{300_000, 1_400_000} {
			t.Run(fmt.Sprint(listeners, "/", size), func(t *testing.T) {
				var all series
				for range 4 * *runs { // Each has a new cluster, since gigabytes of history would slow every later start.
					c := local.Up(t, "etcd: {listeners: "+listeners+"}")
					pause := time.Duration(size) * time.Second / 6e6 // That makes some 20 MB a second.
					traffic := c.LoadThrough(c.Client(), load.Options{Writers: 4, Pause: pause, ValueSize: size, LargeWrites: math.MaxInt})
					c.Run("restart", "--wait")
					if all = append(all, traffic.Finish()); !all[len(all)-1].Clean() {
						t.Log(all[len(all)-1])
					}
					_ = traffic.Client.Close()
					c.Stop()
					_ = os.RemoveAll(filepath.Join(c.Dir, "data"))
				}
				require(t, slices.Max(all.failed()) == 0, "failed requests in each rollout, with %s and writes of %d bytes: %v; target 0; the slowest is typically %s",
					listeners, size, all.failed(), median(all.slowest()))
			})
		}
	}
}

func TestFirstWrite(t *testing.T) {
	// Bare etcd's first election is a random wait, so this takes more runs than the others.
	var ours, theirs []time.Duration
	for range 3 * *runs {
		c, began := local.New(t), time.Now()
		c.Start()
		local.Eventually(t, "the cluster's directory", hostdir.Dir(c.Dir).Exists)
		awaitWrite(t, func() *clientv3.Client { return c.Client(c.Endpoints()[0]) }, c.Endpoints()[0])
		ours = append(ours, time.Since(began).Round(time.Millisecond))
		c.Stop()

		b := local.NewBare(t, []string{must(local.Program()), "etcd"}, 3, true)
		began = time.Now()
		b.Start()
		awaitWrite(t, func() *clientv3.Client { return b.Client(b.Endpoints()[0]) }, b.Endpoints()[0])
		theirs = append(theirs, time.Since(began).Round(time.Millisecond))
		b.Kill()
	}
	ratio := float64(median(ours)) / float64(median(theirs))
	judge(ratio <= 1.5, "up to first write: %s, %.2f times bare etcd's %s; target 1.5\n      %v\n      %v", median(ours), ratio, median(theirs), ours, theirs)
}
