//go:build linux

package backup

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

// takeAway puts a file where the store's directory was, which stops even root from writing there.
func (d directory) takeAway(t *testing.T) (putBack func()) {
	other := string(d) + ".away"
	check(t, os.WriteFile(other, nil, 0o600))
	// In one step, since a store that is missing for a moment is rightly taken for an empty one.
	swap := func() { check(t, unix.Renameat2(unix.AT_FDCWD, string(d), unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)) }
	swap()
	return swap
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
	check(t, os.Rename(string(store), string(store)+".lost"))
	local.Eventually(t, "a snapshot in the emptied store", func() bool { return len(store.files(t, "snapshots")) == 1 })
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
	c.Refused([]string{"restore", "--revision", "8", "--dry-run"}, "no backup has revision 8")
	local.Says(t, c.Run("restore", "--revision", "6", "--dry-run"), "Every change after revision 6 would be lost")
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
