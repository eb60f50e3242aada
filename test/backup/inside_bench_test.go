//go:build bench && linux

package backup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

const tenantKeys = 10_000

// meanwhile repeats a step while something else goes on.
func meanwhile(pause time.Duration, step, during func()) {
	var done atomic.Bool
	var steps sync.WaitGroup
	steps.Go(func() {
		for ; !done.Load(); time.Sleep(pause) {
			step()
		}
	})
	during()
	done.Store(true)
	steps.Wait()
}

// peakOf is the most that a worker had resident during a command, but for the one that writes backups.
func peakOf(t *testing.T, c *local.Cluster, args ...string) (mebibytes uint64) {
	recorder := workerOf(t, c.Status()).PID
	meanwhile(5*time.Millisecond, func() {
		all, _ := procfs.AllProcs()
		for _, process := range all {
			if args, _ := process.CmdLine(); process.PID > recorder && slices.Contains(args, job.Verb) {
				status, _ := process.NewStatus()
				mebibytes = max(mebibytes, status.VmHWM>>20)
			}
		}
	}, func() { c.Run(args...) })
	return mebibytes
}

func medianTime(do func()) float64 {
	var seconds []float64
	for range *runs {
		seconds = append(seconds, timed(do))
	}
	return median(seconds)
}

// tailDuringUsage compares the 99th percentile of puts while usage runs with that of as long just before.
func tailDuringUsage(t *testing.T, c *local.Cluster, took time.Duration) (quiet, busy time.Duration) {
	client := c.Client()
	var latencies [2][]time.Duration
	for len(latencies[1]) < 4000 {
		for i, during := range []func(){func() { time.Sleep(took) }, func() { c.Run("usage") }} {
			meanwhile(2*time.Millisecond, func() {
				began := time.Now()
				if _, err := client.Put(t.Context(), "/probe", ""); err != nil {
					t.Error(err)
				}
				latencies[i] = append(latencies[i], time.Since(began))
			}, during)
		}
	}
	tail := func(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all))[len(all)*99/100] }
	return tail(latencies[0]), tail(latencies[1])
}

func measureInside(t *testing.T, keys int) map[string]float64 {
	c := local.Up(t, "etcd: {quota: 8Gi, listeners: Split}\n"+newStore(t).spec())
	client, seconds := c.Client(), map[string]float64{}
	awaitBackup(c, 1)
	inParallel(t, keys/batch, 4, func(i int) error {
		var puts []clientv3.Op
		for n := i * batch; n < (i+1)*batch; n++ {
			puts = append(puts, clientv3.OpPut(fmt.Sprintf("/tenant-%d/kind-%d/object-%07d", n/tenantKeys, n%7, n), noise(n, 128)+string(make([]byte, 128))))
		}
		_, err := client.Txn(t.Context()).Then(puts...).Commit()
		return err
	})
	good := fmt.Sprint(result(c, t, "backup", "now").Point.Revision)

	etcdctl, dir, saved := tool(t, etcdbuild.Etcdctl), hostdir.Dir(c.Dir), filepath.Join(t.TempDir(), "saved.db")
	save := medianTime(func() {
		_ = os.Remove(saved)
		etcdctl("snapshot", "save", saved, "--endpoints", c.Endpoints()[0],
			"--cacert", dir.Path("pki", pki.CACert), "--cert", dir.Path("pki", pki.TLSCert), "--key", dir.Path("pki", pki.TLSKey))
	})
	seconds["usage"] = medianTime(func() { c.Run("usage") })
	judge(seconds["usage"] <= 1.5*save, "usage of %d keys: %.2f s, %.2f times etcdctl's snapshot; target 1.5", keys, seconds["usage"], seconds["usage"]/save)
	quiet, busy := tailDuringUsage(t, c, time.Duration(seconds["usage"]*float64(time.Second)))
	judge(busy < quiet*11/10, "the 99th percentile of puts during it: %s, %.2f times %s; target 1.1", busy, float64(busy)/float64(quiet), quiet)

	history := []string{"history", "/tenant-0/kind-0/object-0000000"}
	undo := []string{"undo", "--prefix", "/tenant-1/", "--revision", good, "--confirm", "main"}
	lose := func() { must(client.Delete(t.Context(), "/tenant-1/", clientv3.WithPrefix()))(t) }
	local.Says(t, c.Run(history...), "put 256 B")
	seconds["history"] = medianTime(func() { c.Run(history...) })
	lose()
	traffic := c.Load()
	seconds["undo"] = timed(func() { local.Says(t, c.Run(undo...), "10000 created") })
	traffic.MustBeClean()
	lose()
	for _, args := range [][]string{{"usage"}, history, undo} {
		peak := peakOf(t, c, args...)
		judge(peak < 200, "the worker's peak in %s: %d MiB resident; target 200", args[0], peak)
	}
	puts := timed(func() {
		inParallel(t, tenantKeys, 1, func(i int) error {
			key := fmt.Sprint("/guarded/", i)
			_, err := client.Txn(t.Context()).If(clientv3.Compare(clientv3.ModRevision(key), "=", 0)).Then(clientv3.OpPut(key, noise(i, 256))).Commit()
			return err
		})
	})
	restore := timed(func() { c.Run("restore", "--revision", good, "--confirm", "main") })
	judge(seconds["history"] <= restore/10, "one key's history, with every key in the log: %.2f s, %.3f times a restore's %.1f s; target 0.1", seconds["history"], seconds["history"]/restore, restore)
	judge(seconds["undo"] <= restore+puts, "an undo of %d keys: %.1f s, %.2f times that restore and as many guarded puts, which take %.1f s; target 1", tenantKeys, seconds["undo"], seconds["undo"]/(restore+puts), puts)
	c.Stop()
	return seconds
}

func TestSeeingInside(t *testing.T) {
	few, many := measureInside(t, 100_000), measureInside(t, 1_000_000)
	for _, verb := range []string{"usage", "history", "undo"} {
		judge(many[verb] <= 12*few[verb], "%s takes %.1f times as long at ten times the keys; target 12", verb, many[verb]/few[verb])
	}
}
