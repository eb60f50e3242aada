//go:build bench && linux

package backup

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
	"quorate.dev/quorate/test/minio"
)

var runs = flag.Int("runs", 5, "how many runs each median is taken of")

const (
	valueSize = 4 << 10
	batch     = 100
	large     = "replicas: 1\netcd: {quota: 8Gi}\n"
)

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// judge prints a figure beside its target. A miss does not fail the run, since it may be the machine's.
func judge(met bool, format string, args ...any) {
	fmt.Printf("%s  %s\n", map[bool]string{true: "met ", false: "MISS"}[met], fmt.Sprintf(format, args...))
}

// timed starts with nothing left to write back, so that no run pays for the one before it.
func timed(do func()) float64 {
	syscall.Sync()
	began := time.Now()
	do()
	return time.Since(began).Seconds()
}

func inParallel(t *testing.T, count, callers int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(callers)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	check(t, group.Wait())
}

// fill writes values of which half is noise and half is zeros.
func fill(t *testing.T, client *clientv3.Client, values int) {
	inParallel(t, values/batch, 4, func(i int) error {
		var puts []clientv3.Op
		for n := i * batch; n < (i+1)*batch; n++ {
			puts = append(puts, clientv3.OpPut(fmt.Sprintf("/data/%07d", n), noise(n, valueSize/2)+string(make([]byte, valueSize/2))))
		}
		_, err := client.Txn(t.Context()).Then(puts...).Commit()
		return err
	})
}

func tool(t *testing.T, build func(context.Context) (string, error)) func(args ...string) {
	program := must(build(t.Context()))(t)
	return func(args ...string) {
		if out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
}

// slowestPut is the longest that a write takes while something else goes on.
func slowestPut(t *testing.T, client *clientv3.Client, during func()) (slowest time.Duration) {
	meanwhile(20*time.Millisecond, func() {
		began := time.Now()
		if _, err := client.Put(t.Context(), "/probe", ""); err != nil {
			t.Error(err)
		}
		slowest = max(slowest, time.Since(began))
	}, during)
	return slowest.Round(time.Millisecond)
}

func TestSnapshotAndRestore(t *testing.T) {
	etcdctl, etcdutl := tool(t, etcdbuild.Etcdctl), tool(t, etcdbuild.Etcdutl)
	store, c := newStore(t), local.Up(t, large)
	client := c.Client()
	fill(t, client, 125_000)
	c.Apply(large + store.spec("retention: {count: 1}"))
	status := awaitBackup(c, 2)
	c.Run("backup", "now")

	dir, saved := hostdir.Dir(c.Dir), filepath.Join(t.TempDir(), "saved.db")
	var saves, snapshots []float64
	for range *runs {
		_ = os.Remove(saved)
		saves = append(saves, timed(func() {
			etcdctl("snapshot", "save", saved, "--endpoints", c.Endpoints()[0],
				"--cacert", dir.Path("pki", pki.CACert), "--cert", dir.Path("pki", pki.TLSCert), "--key", dir.Path("pki", pki.TLSKey))
		}))
		snapshots = append(snapshots, timed(func() { c.Run("backup", "now") }))
	}
	size := must(os.Stat(saved))(t).Size()
	judge(median(snapshots) <= median(saves), "a snapshot of %d MB, stored as %d MB: %.2f s, %.2f times etcdctl's %.2f s; target 1",
		size/1e6, result(c, t, "backup", "list").Ranges[0].Bytes/1e6, median(snapshots), median(snapshots)/median(saves), median(saves))
	peak := peakMiB(t, workerOf(t, status))
	judge(peak <= 100, "the worker's peak: %d MiB resident; target 100", peak)
	fmt.Println("      the slowest write during a snapshot and its hash:", slowestPut(t, client, func() { c.Run("backup", "now") }))

	snapshot := result(c, t, "backup", "now").Point.Revision
	inParallel(t, 100_000, 64, func(i int) error {
		_, err := client.Put(t.Context(), fmt.Sprintf("/small/%06d", i), noise(i, 64))
		return err
	})
	if awaitBackup(c, snapshot+100_000); result(c, t, "backup", "list").Ranges[0].From.Revision != snapshot {
		t.Fatal("the changes are not all in the log")
	}
	var plains, restores []float64
	for range *runs {
		data := filepath.Join(t.TempDir(), "data")
		plains = append(plains, timed(func() { etcdutl("snapshot", "restore", saved, "--data-dir", data) }))
		check(t, os.RemoveAll(data))
		restores = append(restores, timed(func() { c.Run("restore", "--dry-run") }))
	}
	judge(median(restores) <= 1.25*median(plains), "a restore to a data directory, with 100,000 changes: %.2f s, %.2f times etcdutl's %.2f s; target 1.25",
		median(restores), median(restores)/median(plains), median(plains))
	fmt.Printf("      the whole of `quorate restore`, until the member serves: %.2f s\n", timed(func() { c.Run("restore", "--confirm", "main") }))
}

func TestMemoryAtFiveGigabytes(t *testing.T) {
	c := local.Up(t, large)
	fill(t, c.Client(), 830_000)
	s3 := fmt.Sprintf("backup: {url: %q, secretDir: %q}", minio.New(t, "minio", "127.0.0.1").URL("main"), minio.SecretDir(t, nil))
	for _, store := range []struct{ name, spec string }{{"a directory", newStore(t).spec()}, {"S3", s3}} {
		c.Apply(large + store.spec)
		status := awaitBackup(c, 2)
		peak, size := peakMiB(t, workerOf(t, status)), must(c.Client().Status(t.Context(), c.Endpoints()[0]))(t).DbSize
		judge(peak <= 100, "the worker's peak over a snapshot of %.1f GB to %s: %d MiB resident; target 100", float64(size)/1e9, store.name, peak)
	}
}
