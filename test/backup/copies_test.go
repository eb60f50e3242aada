//go:build long || ci

package backup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func forked(s local.Status) bool {
	return meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionForked)
}

func TestADrillChangesNothingForItsSource(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	production := local.Up(t, "replicas: 1\n"+store.spec())
	awaitBackup(production, 1)
	want := write(production, t, "production")
	awaitBackup(production, want.revision)

	drill := local.Up(t, fmt.Sprintf("replicas: 1\nrestoreFrom: {url: %q}\n%s", store.url(), store.spec("retention: {age: 1s}", "snapshotEvery: 1s")))
	local.Says(t, drill.Run("status"), "is a copy")
	awaitBackup(drill, write(drill, t, "drill").revision)
	for range 2 { // Each snapshot is followed by retention.
		since := drill.Status().Backup.SnapshotTime
		drill.Await("the drill takes another snapshot", func(s local.Status) bool { return s.Backup != nil && !s.Backup.SnapshotTime.Equal(since) })
	}
	drill.Stop()

	if verified := result(production, t, "backup", "verify"); !verified.HashedLive || verified.Point.Revision != want.revision {
		t.Errorf("the verification: %+v", verified)
	}
	production.Run("backup", "now")
	local.Says(t, metrics(production.Await("the copy is noticed", forked)), "quorate_backup_forked 1")
	listed := result(production, t, "backup", "list")
	if len(listed.Ranges) != 1 || listed.Ranges[0].From.Revision != 1 || len(listed.Branches) != 2 {
		t.Fatalf("the list: %+v", listed)
	}
	own, copied := listed.Ranges[0].History, listed.Branches[0].History
	if copied == own {
		copied = listed.Branches[1].History
	}
	local.Says(t, production.Run("backup", "list"), "└ "+copied, fmt.Sprint("copy from revision ", want.revision))
	production.Refused([]string{"backup", "release", own}, "this cluster writes")
	production.Run("backup", "release", copied)
	production.Await("the copy is released", func(s local.Status) bool { return !forked(s) })

	destroy(production, t, production.Status().Members...)
	production.Run("recover", "--confirm", "main")
	mustHold(production, t, want)
}

func TestAStaleManifestFoundsNothingAndASuccessorFencesItsSource(t *testing.T) {
	t.Parallel()
	store, secrets, key := newStore(t), t.TempDir(), must(age.GenerateX25519Identity())(t)
	check(t, os.WriteFile(filepath.Join(secrets, "age.key"), []byte(key.String()), 0o600))
	spec := "replicas: 1\n" + store.spec(fmt.Sprintf("secretDir: %q, recipients: [%s]", secrets, key.Recipient()))
	old := local.Up(t, spec)
	awaitBackup(old, 1)
	early := write(old, t, "first day")
	late := write(old, t, "since then")
	awaitBackup(old, late.revision)

	manifest := func(as string) string {
		return fmt.Sprintf("%s\nrestoreFrom: {url: %q, revision: %d%s}", spec, store.url(), early.revision, as)
	}
	refused := func(c *local.Cluster, phrase string) {
		t.Helper()
		local.Eventually(t, "founding to be refused: "+phrase, func() bool {
			out, _ := c.Try("status")
			return strings.Contains(out, phrase)
		})
	}
	c := local.New(t)
	c.Start("-f", c.File(manifest("")))
	refused(c, "holds backups that this data lacks")
	successor := manifest(", as: {id: disaster, kind: Successor}")
	c.Run("apply", "-f", c.File(successor))
	refused(c, "may be alive")
	old.Stop()
	if c.AwaitHealthy().Epoch != 1 {
		t.Error("the successor did not begin the next epoch")
	}
	mustHold(c, t, early)
	awaitBackup(c, write(c, t, "of the successor").revision)
	c.Stop()

	again := local.New(t)
	again.Start("-f", again.File(successor))
	refused(again, `"disaster" has been used`)
	again.Stop()

	// The old cluster has never heard of its successor, and has other CAs.
	starts := func() int { return strings.Count(old.Log("main-0"), "starting an etcd server") }
	before := starts()
	old.Start()
	fenced := old.Await("it is fenced", func(s local.Status) bool { return s.Reason() == "Fenced" })
	if !fenced.Is("main-0", member.Removed) || starts() != before || before == 0 {
		t.Errorf("it has served: %+v", fenced)
	}
	old.Refused([]string{"backup", "unfence"}, "--confirm main")
	old.Run("backup", "unfence", "--confirm", "main")
	old.AwaitHealthy()
	awaitBackup(old, write(old, t, "after all").revision)
}
