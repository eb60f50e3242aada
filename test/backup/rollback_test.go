//go:build long && linux

package backup

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func TestDisksThatGoBackInTimeBeginABranch(t *testing.T) {
	t.Parallel()
	for name, writes := range map[string]int{"behind the store": 0, "past the store": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := newStore(t)
			c := local.Up(t, "replicas: 1\n"+store.spec())
			disk := awaitBackup(c, write(c, t, "base").revision).Members[0].DataDir
			c.Stop()
			check(t, exec.CommandContext(t.Context(), "cp", "-a", disk, disk+".earlier").Run())
			c.Start()
			c.AwaitHealthy()
			undone := write(c, t, "undone")
			awaitBackup(c, undone.revision)
			abandoned := result(c, t, "backup", "list").Ranges[0].History
			c.Stop()
			check(t, os.RemoveAll(disk))
			check(t, os.Rename(disk+".earlier", disk))

			putBack := store.takeAway(t)
			c.Start()
			c.AwaitHealthy()
			for range writes {
				write(c, t, "in the outage")
			}
			putBack()
			c.Await("the fork is reported", forked)
			c.Await("the branch has a snapshot", func(s local.Status) bool { return backedUp(s).Reason == "BackedUp" })
			must(c.Client().Put(c.Context(), "/new", ""))(t)
			want := read(c, t, c.Client())
			c.Await("the branch is current", func(s local.Status) bool { return s.Backup != nil && s.Backup.Revision == want.revision })
			if verified := result(c, t, "backup", "verify"); !verified.HashedLive {
				t.Errorf("the verification: %+v", verified)
			}
			if got := exported(t, member.Place{URL: store.url()}, 0); got != want {
				t.Errorf("the store gives %+v, and the cluster holds %+v", got, want)
			}
			local.Says(t, c.Run("restore", "--from", filepath.Join(string(store), abandoned), "--dry-run"), "not this cluster's present history")
			c.Run("restore", "--from", filepath.Join(string(store), abandoned), "--confirm", "main")
			mustHold(c, t, undone)
		})
	}
}

func TestALargeBacklogIsPassedWithASnapshot(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, "replicas: 1\n"+store.spec())
	awaitBackup(c, write(c, t, "before").revision)
	putBack := store.takeAway(t)
	stuff(c, t, 2500, 32<<10)
	behind := c.Await("the lag is reported", func(s local.Status) bool { return s.Backup != nil && s.Backup.UnstoredRevisions >= 2500 })
	local.Says(t, c.Run("status"), "are not stored yet")
	local.Says(t, metrics(behind), "quorate_backup_unstored_revisions 2500")
	traffic := c.LoadThrough(c.Client(), load.Options{Writers: 2, Pause: 20 * time.Millisecond})
	putBack()
	local.Says(t, awaitBackup(c, 2506).Backup.Gap, "too far to read without harm")
	traffic.MustBeClean()
	result(c, t, "backup", "verify")
}

func TestAnotherMemberTakesOverFromAWriterThatHangs(t *testing.T) {
	t.Parallel()
	c := local.Up(t, newStore(t).spec())
	status := c.Await("a follower writes the backups", func(s local.Status) bool {
		return backedUp(s).Reason == "BackedUp" && s.Backup.Member != s.Leader
	})
	writer := status.Member(status.Backup.Member)
	var children []string
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", writer.AgentPID)))(t) {
		children = append(children, strings.Fields(string(must(os.ReadFile(path))(t)))...)
	}
	for _, child := range children {
		if pid := must(strconv.Atoi(child))(t); pid != writer.EtcdPID {
			c.Signal(syscall.SIGSTOP, pid)
		}
	}
	if after := awaitBackup(c, write(c, t, "while it hangs").revision); after.Backup.Member == writer.Name || after.Backup.Gap != "" {
		t.Errorf("afterwards: %+v", after.Backup)
	}
}
