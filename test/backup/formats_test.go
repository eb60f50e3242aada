//go:build e2e && linux

package backup

import (
	"path/filepath"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/compat/baseline"
	"quorate.dev/quorate/test/local"
)

func TestEveryRevisionIsRestoredAcrossTheChangeOfFormat(t *testing.T) {
	t.Parallel()
	store, c := newStore(t), local.Installed(t, baseline.Quorate(t))
	origins := func() int { return len(must(filepath.Glob(filepath.Join(string(store), "*", "*", "origin")))(t)) }
	c.Start("-f", c.File(store.spec()))
	c.AwaitHealthy()
	awaitBackup(c, 1)
	w := newWorkload(t, c, 3)
	w.run(20)
	w.during(0, "backup", "now")
	w.run(20)
	if c.Stop(); origins() != 0 {
		t.Fatal("the baseline has written format 2")
	}
	c.UseProgram(must(local.Program())(t))
	c.Start()
	c.AwaitHealthy()
	w.run(20)
	w.during(0, "backup", "now")
	w.run(20)
	if status := awaitBackup(c, w.last); status.Backup.Gap != "" || origins() != 1 {
		t.Errorf("with %d origins, the status is %+v", origins(), status.Backup)
	}
	for revision := int64(1); revision <= w.last; revision++ {
		if got := exported(t, member.Place{URL: store.url()}, revision); got != (contents{revision, w.history[revision]}) {
			t.Fatalf("revision %d is restored as %d:\n%s\nand was:\n%s", revision, got.revision, got.keys, w.history[revision])
		}
	}
}
