//go:build bench

package bench

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

func TestDefragmentation(t *testing.T) {
	const values, size = 10_000, 100_000
	var ours, theirs series
	c := local.Up(t, "etcd: {quota: 4Gi}")
	store(t, c.Client(), values, size)
	for range (*runs + 1) / 2 {
		ours = append(ours, under(t, c.Client(), func() { must(c.Command(t.Context(), "defrag").CombinedOutput()) }))
	}
	c.Stop()

	b, etcdctl := bare(t, "--quota-backend-bytes=4294967296"), must(etcdbuild.Etcdctl(t.Context()))
	store(t, b.Client(), values, size)
	file := func(name string) string { return filepath.Join(string(b.Credentials()), name) }
	for range (*runs + 1) / 2 {
		theirs = append(theirs, under(t, b.Client(), func() {
			must(exec.CommandContext(t.Context(), etcdctl, "defrag", "--cluster", "--command-timeout=5m", "--endpoints="+strings.Join(b.Endpoints(), ","),
				"--cacert="+file(pki.CACert), "--cert="+file(pki.TLSCert), "--key="+file(pki.TLSKey)).CombinedOutput())
		}))
	}
	require(t, slices.Max(ours.failed()) == 0, "failed requests while 1 GB is defragmented on every member: %v; etcdctl %v; target 0", ours.failed(), theirs.failed())
	judge(median(ours.slowest()) <= 250*time.Millisecond, "slowest request meanwhile: median %s of %v; etcdctl %s of %v; target 250ms",
		median(ours.slowest()), ours.slowest(), median(theirs.slowest()), theirs.slowest())
}
