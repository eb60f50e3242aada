package backup

import (
	"os"
	"testing"
	"time"

	"quorate.dev/quorate/internal/load"
	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/test/local"
)

// takeAway puts a file where the store's directory was, which stops even root from writing there.
func (d directory) takeAway(t *testing.T) (putBack func()) {
	check(t, os.Rename(string(d), string(d)+".away"))
	local.Eventually(t, "the store to be away", func() bool {
		return os.RemoveAll(string(d)) == nil && os.WriteFile(string(d), []byte("not a directory"), 0o600) == nil
	})
	return func() {
		local.Eventually(t, "the store to be back", func() bool {
			return os.RemoveAll(string(d)) == nil && os.Rename(string(d)+".away", string(d)) == nil
		})
	}
}

func TestAStoreThatIsDownHarmsNoClientAndIsCaughtUp(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, "replicas: 1\n"+store.spec())
	awaitBackup(c, 1)
	result(c, t, "backup", "verify") // It follows the first snapshot's chores.
	putBack := store.takeAway(t)
	traffic := c.LoadThrough(c.Client(), load.Options{Writers: 2, Pause: 20 * time.Millisecond})
	failing := c.Await("the store's failure is reported", func(s local.Status) bool { return backedUp(s).Reason == "StoreFailing" })
	if !failing.Healthy() {
		t.Errorf("the cluster is not healthy: %+v", failing)
	}
	local.Says(t, metrics(failing), "quorate_backup_failing 1")
	local.Says(t, c.Run("status"), "StoreFailing", "not a directory")
	c.Refused([]string{"backup", "now"}, "not a directory")
	traffic.MustBeClean()
	want := write(c, t, "written in the outage")
	putBack()
	awaitBackup(c, want.revision)
	if got := exported(t, member.Place{URL: store.url()}, want.revision); got != want || len(store.files(t, "snapshots")) != 1 {
		t.Errorf("the log has not caught up by itself: %v", got)
	}

	current := func() (line string) { return grep(metrics(failing), "quorate_backup_current_timestamp_seconds") }
	fingerprint := store.fingerprint(t)
	for range 2 {
		since := current()
		local.Eventually(t, "another interval to pass", func() bool { return current() != since })
	}
	if store.fingerprint(t) != fingerprint {
		t.Error("something was written while the cluster was idle")
	}
}

func TestALogThatFallsBehindCompactionStartsAfresh(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, "replicas: 1\n"+store.spec())
	awaitBackup(c, 1)
	before := write(c, t, "before")
	awaitBackup(c, before.revision)
	c.Stop()
	putBack := store.takeAway(t)
	c.Start()
	c.AwaitHealthy()
	want := write(c, t, "compacted")
	must(c.Client().Compact(c.Context(), want.revision))(t)
	putBack()

	local.Says(t, awaitBackup(c, want.revision).Backup.Gap, "fell behind compaction after revision 6")
	if ranges := result(c, t, "backup", "list").Ranges; len(ranges) != 2 || ranges[0].To.Revision != before.revision || ranges[1].From.Revision != want.revision {
		t.Errorf("the ranges are %+v", ranges)
	}
	c.Refused([]string{"restore", "--revision", "8", "--dry-run"}, "the log lacks revisions 7 to", "--revision 6")
}

func TestSchedulesAndRetention(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, "replicas: 1\n"+store.spec("snapshotEvery: 2s", "verifyEvery: 1s", "retention: {count: 1}"))
	awaitBackup(c, 1)
	want := write(c, t, "kept")
	local.Eventually(t, "a later snapshot to be all that is left", func() bool {
		ranges := result(c, t, "backup", "list", "--from", string(store)).Ranges
		return len(ranges) == 1 && ranges[0].From.Revision == want.revision && len(store.files(t, "log")) == 0
	})
	status := c.Await("a verification has run", func(s local.Status) bool { return s.Backup.VerifiedTime != nil })
	local.Says(t, metrics(status), "quorate_backup_verification_timestamp_seconds", "quorate_backup_snapshot_timestamp_seconds")
}
