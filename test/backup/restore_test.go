package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

func TestEveryRevisionIsRestored(t *testing.T) {
	t.Parallel()
	everyRevisionIsRestored(t, etcdbuild.Latest, 1, 20)
}

func everyRevisionIsRestored(t *testing.T, version string, seed uint64, steps int) {
	store, c := newStore(t), local.New(t)
	if version != etcdbuild.Latest {
		c.UseEtcd(version)
	}
	c.Start("-f", c.File("version: "+version+"\n"+store.spec()))
	c.AwaitHealthy()
	first := awaitBackup(c, 1)
	if first.Backup.Member == first.Leader {
		first = c.Await("a follower writes the backups", func(s local.Status) bool { return s.Backup != nil && s.Backup.Member != s.Leader })
	}

	w := newWorkload(t, c, seed)
	w.run(steps)
	w.during(0, "backup", "now")
	w.compact()
	w.during(150*time.Millisecond, "restart", "--wait")
	status := awaitBackup(c, w.last)
	w.compact()
	w.run(steps)
	writer := status.Member(status.Backup.Member)
	c.Signal(syscall.SIGKILL, writer.AgentPID, writer.EtcdPID)
	w.run(steps)
	c.AwaitHealthy()
	awaitBackup(c, w.last)

	if ranges := result(c, t, "backup", "list").Ranges; len(ranges) != 1 || ranges[0].From.Revision != 1 || ranges[0].To.Revision != w.last {
		t.Fatalf("the ranges are %+v, and the cluster is at revision %d", ranges, w.last)
	}
	for revision := int64(1); revision <= w.last; revision++ {
		if got := exported(t, member.Place{URL: store.url()}, revision); got != (contents{revision, w.history[revision]}) {
			t.Fatalf("revision %d is restored as %d:\n%s\nand was:\n%s", revision, got.revision, got.keys, w.history[revision])
		}
	}
	if verified := result(c, t, "backup", "verify", "--all"); verified.Hashed != w.last {
		t.Errorf("the verification compared no hash of revision %d: %+v", w.last, verified)
	}

	target := w.last - int64(w.random.IntN(steps))
	c.Run("restore", "--revision", fmt.Sprint(target), "--confirm", "main")
	if now := mustHold(c, t, contents{target, w.history[target]}); now.revision <= w.last {
		t.Errorf("the revision went back from %d to %d", w.last, now.revision)
	}
	if event := <-c.Client().Watch(c.Context(), "/", clientv3.WithPrefix(), clientv3.WithRev(w.last+1)); !errors.Is(event.Err(), rpctypes.ErrCompacted) {
		t.Errorf("a watcher of the old epoch is not told to list again: %+v", event)
	}
	if after := c.AwaitHealthy(); after.Epoch != 1 || after.ReadyReplicas != 3 || after.ClusterID == status.ClusterID {
		t.Errorf("after the restore: %+v", after)
	}
	awaitBackup(c, write(c, t, "new").revision)
	if verified := result(c, t, "backup", "verify"); verified.Hashed == 0 || !strings.Contains(verified.Source, "/epoch-1-") {
		t.Errorf("the new epoch's verification: %+v", verified)
	}
}

func TestRestoreToATimeHappensOnceAndLeasesExpire(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	spec := "replicas: 1\n" + store.spec()
	c := local.Up(t, spec)
	awaitBackup(c, 1)
	client := c.Client()
	want := write(c, t, "good")
	granted := must(client.Grant(c.Context(), 3))(t)
	must(client.KeepAlive(c.Context(), granted.ID))(t)
	leased := must(client.Put(c.Context(), "/leased", "", clientv3.WithLease(granted.ID)))(t).Header.Revision
	awaitBackup(c, leased)
	moment := time.Now().Format(time.RFC3339Nano)
	awaitBackup(c, write(c, t, "bad").revision)
	check(t, client.Close())

	local.Says(t, c.Run("restore", "--time", moment, "--dry-run"), fmt.Sprintf("Every change after revision %d would be lost", leased), "Nothing was changed")
	c.Refused([]string{"restore"}, "--confirm main")
	c.Refused([]string{"restore", "--confirm", "other"}, `this cluster is "main"`)
	c.Refused([]string{"restore", "--time", "", "--confirm", "main"}, "such as 2026")
	c.Refused([]string{"restore", "--time", "2026-03-01T09:30:00Z", "--revision", "2"}, "--revision and --time do not go together")
	c.Refused([]string{"recover", "--confirm", "main"}, "has quorum")

	declared := spec + fmt.Sprintf("\nrestore: {id: undo, time: %q}", moment)
	c.Apply(declared)
	client = c.Client()
	if ttl := must(client.TimeToLive(c.Context(), granted.ID, clientv3.WithAttachedKeys()))(t); ttl.TTL >= 0 && (ttl.GrantedTTL != 3 || len(ttl.Keys) != 1) {
		t.Errorf("the restored lease: %+v", ttl)
	}
	local.Eventually(t, "the leased key to expire", func() bool { return read(c, t, client).keys == want.keys })
	local.Says(t, c.Status().Restore.Message, fmt.Sprintf("with revision %d,", leased))

	later := write(c, t, "later")
	c.Apply(spec + "\nrestore: {id: needless, recover: true}")
	if refused := c.Status().Restore; !refused.Refused || refused.ID != "needless" {
		t.Errorf("a recovery with quorum: %+v", refused)
	}
	c.Apply(declared)
	if mustHold(c, t, later); c.Status().Epoch != 1 {
		t.Error("the same request was carried out again")
	}
	if aside := must(filepath.Glob(filepath.Join(c.Status().Members[0].DataDir, "set-aside", "*", "etcd", "member", "snap", "db")))(t); len(aside) != 1 {
		t.Errorf("the old data: %v", aside)
	}
}

func TestDamageIsRefusedBeforeAnythingIsTouched(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, "replicas: 1\n"+store.spec())
	awaitBackup(c, 1)
	good := write(c, t, "good")
	awaitBackup(c, good.revision)
	last := must(c.Client().Put(c.Context(), "/last", ""))(t).Header.Revision
	before := awaitBackup(c, last)
	pieces := store.files(t, "log")
	damaged := pieces[len(pieces)-1]
	check(t, os.Truncate(damaged, 50))

	c.Refused([]string{"restore", "--confirm", "main"}, "nothing was changed", filepath.Base(damaged), "truncated or altered", fmt.Sprint("--revision ", good.revision))
	if after := c.Status(); after.Epoch != 0 || after.Members[0].EtcdPID != before.Members[0].EtcdPID {
		t.Errorf("the cluster was touched: %+v", after)
	}
	c.Refused([]string{"backup", "verify"}, filepath.Base(damaged))
	local.Says(t, c.Run("status"), "verification failed")
	local.Says(t, metrics(before), "quorate_backup_verification_failed 1")
	local.Eventually(t, "a snapshot to take the damaged piece's place", func() bool { return len(store.files(t, "snapshots")) == 2 })
	c.Run("backup", "verify")
	c.Refused([]string{"backup", "verify", "--all"}, filepath.Base(damaged))
	c.Refused([]string{"backup", "list", "--from", string(store) + "-mistyped"}, "no such file")
	c.Refused([]string{"backup", "list", "--from", store.url() + "-unmounted"}, "cannot be read", "no such directory")
}

func TestScalingToZeroBacksUpTheLastWrites(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	spec := fmt.Sprintf("backup: {url: %q, interval: 1h}", store.url())
	c := local.Up(t, "replicas: 1\n"+spec)
	c.Run("backup", "now")
	want := write(c, t, "last")
	c.Apply("replicas: 0\n" + spec)
	local.Eventually(t, "the log to be written", func() bool { return len(store.files(t, "log")) > 0 })
	if got := exported(t, member.Place{URL: store.url()}, 0); got != want {
		t.Errorf("the store holds %+v, and the cluster held %+v", got, want)
	}
	c.Apply("replicas: 1\n" + spec)
	mustHold(c, t, want)
}

func TestANewClusterNeedsOnlyTheStore(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	spec := "replicas: 1\n" + store.spec()
	old := local.Up(t, spec)
	awaitBackup(old, 1)
	root := old.Client()
	must(root.UserAdd(old.Context(), "root", "secret"))(t)
	must(root.UserGrantRole(old.Context(), "root", "root"))(t)
	must(root.AuthEnable(old.Context()))(t)
	must(root.RoleAdd(old.Context(), "reader"))(t)
	old.Run("backup", "now")
	awaitBackup(old, write(old, t, "early").revision)
	want := write(old, t, "just before Ctrl-C")
	old.Stop()
	check(t, os.RemoveAll(old.Dir))

	c := local.New(t)
	c.Start("-f", c.File(spec))
	c.Await("founding is refused", func(s local.Status) bool { return s.Reason() == "StoreNotEmpty" })
	c.Run("apply", "-f", c.File(spec+fmt.Sprintf("\nrestoreFrom: {url: %q}", store.url())))
	c.AwaitHealthy()
	if now := mustHold(c, t, want); now.revision <= want.revision || !must(c.Client().AuthStatus(c.Context()))(t).Enabled {
		t.Errorf("revision %d follows %d, or auth is off", now.revision, want.revision)
	}
	must(c.Client().RoleGet(c.Context(), "reader"))(t)
	awaitBackup(c, write(c, t, "new").revision)
	if ranges := result(c, t, "backup", "list").Ranges; len(ranges) != 2 || ranges[0].To.Revision != want.revision || ranges[1].History == ranges[0].History {
		t.Errorf("the ranges are %+v", ranges)
	}

	file := filepath.Join(t.TempDir(), "plain.db")
	saved := mustHold(c, t, read(c, t, c.Client()))
	stream := must(c.Client().SnapshotWithVersion(c.Context()))(t).Snapshot
	out := must(os.Create(file))(t)
	must(out.ReadFrom(stream))(t)
	check(t, out.Close())
	clone := local.Up(t, fmt.Sprintf("replicas: 1\nrestoreFrom: {url: %q}", directory(file).url()))
	mustHold(clone, t, saved)
	clone.Apply(spec)
	clone.Await("the other cluster's store is refused", func(s local.Status) bool { return backedUp(s).Reason == "ForeignStore" })
	if lineages := must(os.ReadDir(string(store)))(t); len(lineages) != 2 {
		t.Errorf("the store holds %v", lineages)
	}
}
