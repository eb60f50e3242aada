package sites

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func TestAStoreThatIsDownHoldsNothingUpAndCatchesUp(t *testing.T) {
	t.Parallel()
	oneStoreDown(t, directories(t))
}

func oneStoreDown(t *testing.T, s stores) {
	c := local.Up(t, s.backup(s.east, s.west))
	awaitBoth(c, write(c, t, "in both"))

	s.east.cut()
	traffic := c.Load()
	revision := write(c, t, "in the west alone")
	status := c.Await("the second store goes on alone", func(now local.Status) bool {
		return has(now.SecondBackup, revision) && meta.IsStatusConditionFalse(now.Conditions, v1alpha1.ConditionBackedUp)
	})
	local.Says(t, metricsOf(status, status.Backup.Member), "quorate_backup_failing 1", "quorate_second_backup_failing 0")
	local.Says(t, c.Run("backup", "now"), "this is not done in the first store")
	traffic.MustBeClean()
	want := c.Dump("/key/")
	local.Says(t, c.Run("restore", "--confirm", "main"), "one store could not be read")
	mustHold(c, t, want)

	s.east.mend()
	awaitBoth(c, write(c, t, "in both again"))
	local.Says(t, c.Run("backup", "verify"), "this was done in both stores")
	local.Says(t, c.Run("backup", "list", "--store", "second"), "can be restored from "+name(s.west))
}

func name(s store) string {
	text, _, _ := strings.Cut(s.url, "?")
	return text
}

func TestRestoreAndRecoveryTakeTheStoreThatHasMore(t *testing.T) {
	t.Parallel()
	s := directories(t)
	c := local.Up(t, "replicas: 1\n"+s.backup(s.east, s.west))
	awaitBoth(c, write(c, t, "in both"))
	s.east.cut()
	revision := write(c, t, "in the west alone")
	status := c.Await("the second store has it", func(now local.Status) bool { return has(now.SecondBackup, revision) })
	want := c.Dump("/key/")
	c.Kill()
	check(t, os.RemoveAll(filepath.Join(status.Members[0].DataDir, "etcd")))
	s.east.mend()

	c.Start()
	c.Await("the member answers", func(now local.Status) bool { return now.Is("main-0", member.Waiting) })
	local.Says(t, c.Run("recover", "--dry-run"), fmt.Sprint("revision ", revision), "it was read from "+name(s.west))
	c.Run("recover", "--confirm", "main")
	mustHold(c, t, want)
}

func TestBackupsMoveToANewStoreWithNoGap(t *testing.T) {
	t.Parallel()
	s := directories(t)
	c := local.Up(t, "replicas: 1\n"+s.backup(s.east))
	c.Apply("replicas: 1\n" + s.backup(s.east, s.west))
	first := write(c, t, "before")
	awaitBoth(c, first)
	c.Apply("replicas: 1\n" + s.backup(s.west))
	last := write(c, t, "after")
	c.Await("the new store has it", func(now local.Status) bool { return has(now.Backup, last) && now.SecondBackup == nil })

	var listed member.TaskResult
	check(t, json.Unmarshal([]byte(c.Run("backup", "list", "-o", "json")), &listed))
	if r := listed.Ranges; len(r) != 1 || r[0].From.Revision > first || r[0].To.Revision != last {
		t.Errorf("revisions %d to %d should be one range of the new store, which has %+v", first, last, r)
	}
}
