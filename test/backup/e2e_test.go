//go:build e2e && linux

package backup

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/clients/apiserver"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

func TestEveryRevisionIsRestoredOnOlderEtcd(t *testing.T) {
	t.Parallel()
	for _, version := range []string{etcdbuild.V35, etcdbuild.V36} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			everyRevisionIsRestored(t, version, 2, 20)
		})
	}
}

func mountSmallDisk(t *testing.T, dir, size string) {
	t.Helper()
	check(t, os.Mkdir(dir, 0o700))
	check(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

func TestAFullStore(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	mountSmallDisk(t, string(store), "1m")
	c := local.Up(t, "replicas: 1\n"+store.spec())
	status, client := awaitBackup(c, 1), c.Client()

	// This is several times what the worker may hold back.
	var last int64
	for i := range 96 {
		last = must(client.Put(c.Context(), fmt.Sprint("/big/", i%4), noise(i, 1<<20)))(t).Header.Revision
	}
	full := c.Await("the full store is reported", func(s local.Status) bool { return strings.Contains(backedUp(s).Message, "no space left") })
	if peak := peakMiB(t, workerOf(t, status)); peak > 100 || !full.Healthy() {
		t.Errorf("the worker took %d MiB, and the status is %+v", peak, full)
	}
	check(t, syscall.Mount("tmpfs", string(store), "tmpfs", syscall.MS_REMOUNT, "size=512m"))
	// A snapshot may get there first. Only the log has a later change, and it is written in order.
	awaitBackup(c, last)
	awaitBackup(c, must(client.Put(c.Context(), "/later", ""))(t).Header.Revision)
	if got := exported(t, member.Place{URL: store.url()}, last-1); got.revision != last-1 {
		t.Errorf("the log has not caught up: revision %d", got.revision)
	}
	check(t, filepath.WalkDir(string(store), func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(path, ".tmp") && time.Since(info.ModTime()) > time.Second {
			t.Errorf("a failed write left %s", path)
		}
		return nil
	}))
}

func TestLowerRetentionFreesAFullStore(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	mountSmallDisk(t, string(store), "4m")
	c := local.Up(t, "replicas: 1\n"+store.spec("snapshotEvery: 2s"))
	must(c.Client().Put(c.Context(), "/big", noise(0, 900<<10)))(t)
	c.Await("the full store is reported", func(s local.Status) bool { return strings.Contains(backedUp(s).Message, "no space left") })
	lowered := time.Now()
	c.Apply("replicas: 1\n" + store.spec("snapshotEvery: 2s", "retention: {count: 1}"))
	c.Await("a snapshot fits again", func(s local.Status) bool {
		return s.Backup != nil && s.Backup.SnapshotTime != nil && s.Backup.SnapshotTime.After(lowered)
	})
}

func TestStockEtcdutlRestoresAnExport(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, "replicas: 1\n"+store.spec())
	awaitBackup(c, 1)
	want := write(c, t, "exported")
	c.Stop()
	file, data := filepath.Join(t.TempDir(), "export.db"), filepath.Join(t.TempDir(), "data")
	c.Run("backup", "export", file)
	c.Refused([]string{"backup", "export", file}, "exists")

	peer, endpoint := fmt.Sprint("http://127.0.0.1:", local.FreePort(t)), fmt.Sprint("http://127.0.0.1:", local.FreePort(t))
	shared := []string{"--data-dir", data, "--initial-cluster", "default=" + peer, "--initial-advertise-peer-urls", peer}
	restore := exec.CommandContext(t.Context(), must(etcdbuild.Etcdutl(t.Context()))(t), append([]string{"snapshot", "restore", file}, shared...)...)
	if out, err := restore.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, bytes.TrimSpace(out))
	}
	local.Background(t, exec.CommandContext(t.Context(), must(local.Program())(t), append(append([]string{"etcd"}, shared...),
		"--listen-peer-urls", peer, "--listen-client-urls", endpoint, "--advertise-client-urls", endpoint)...))
	if got := read(c, t, c.Client(endpoint)); got != want {
		t.Errorf("stock etcd holds %v, want %v", got, want)
	}
}

func TestARunningAPIServerSeesTheRestoredObjects(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1\n"+newStore(t).spec())
	credentials := hostdir.Dir(c.Dir)
	configMaps := apiserver.Start(t, []string{
		"--etcd-servers=" + strings.Join(c.Endpoints(), ","), "--etcd-cafile=" + credentials.Path("pki", pki.CACert),
		"--etcd-certfile=" + credentials.Path("pki", pki.TLSCert), "--etcd-keyfile=" + credentials.Path("pki", pki.TLSKey),
	}).ConfigMaps()
	object := func(name, value string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"test": "restore"}}, Data: map[string]string{"value": value}}
	}
	// Version "0" is answered from the watch cache, with no question to etcd.
	sees := func(version string, want map[string]string) func() bool {
		return func() bool {
			list, err := configMaps.List(t.Context(), metav1.ListOptions{LabelSelector: "test=restore", ResourceVersion: version, TimeoutSeconds: new(int64(5))})
			if err != nil {
				return false
			}
			got := map[string]string{}
			for _, item := range list.Items {
				got[item.Name] = item.Data["value"]
			}
			return maps.Equal(got, want)
		}
	}
	must(configMaps.Create(t.Context(), object("changed", "good"), metav1.CreateOptions{}))(t)
	good := must(configMaps.Create(t.Context(), object("deleted", "good"), metav1.CreateOptions{}))(t).ResourceVersion
	must(configMaps.Update(t.Context(), object("changed", "bad"), metav1.UpdateOptions{}))(t)
	check(t, configMaps.Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
	must(configMaps.Create(t.Context(), object("added", "bad"), metav1.CreateOptions{}))(t)
	local.Eventually(t, "the cache to have the bad objects", sees("0", map[string]string{"changed": "bad", "added": "bad"}))
	awaitBackup(c, read(c, t, c.Client()).revision)

	c.Run("restore", "--revision", good, "--confirm", "main")
	restored := map[string]string{"changed": "good", "deleted": "good"}
	local.Eventually(t, "the cache to have the restored objects", sees("0", restored))
	local.Eventually(t, "a consistent list to have them", sees("", restored))
	must(configMaps.Create(t.Context(), object("added", "new"), metav1.CreateOptions{}))(t)
	restored["added"] = "new"
	local.Eventually(t, "the cache to follow the new epoch", sees("0", restored))
}

func TestASnapshotComesBeforeAMinorUpgrade(t *testing.T) {
	t.Parallel()
	store, c := newStore(t), local.New(t)
	c.UseEtcd(etcdbuild.V36)
	spec := "replicas: 1\n" + store.spec()
	c.Start("-f", c.File(spec+"\nversion: "+etcdbuild.V36))
	c.AwaitHealthy()
	awaitBackup(c, 1)
	want := write(c, t, "under 3.6")
	c.Apply(spec)
	log := c.Log("main-0")
	if asked, upgraded := strings.Index(log, `"why":"it was asked for"`), strings.Index(log, "next: switch to 3.7"); asked < 0 || upgraded < asked {
		t.Errorf("the snapshot is at byte %d of the log, and the upgrade at %d", asked, upgraded)
	}
	c.Run("backup", "now")
	c.Run("restore", "--revision", fmt.Sprint(want.revision-1), "--dry-run")

	older := local.New(t)
	older.Env = append(older.Env, c.Env[len(c.Env)-1])
	older.Start("-f", older.File(fmt.Sprintf("replicas: 1\nversion: %s\nrestoreFrom: {url: %q}", etcdbuild.V36, store.url())))
	older.Await("the newer data is refused", func(s local.Status) bool { return s.Reason() == "RestoreFailed" })
	local.Says(t, older.Output()+first(older.Try("status")), "etcd 3.7 wrote")
}

func first[A, B any](a A, _ B) A { return a }
