//go:build e2e && linux

package backup

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
	"quorate.dev/quorate/test/minio"
)

func TestEveryRevisionIsRestoredFromALockedStore(t *testing.T) {
	t.Parallel()
	url, secrets := minio.New(t, "minio", "127.0.0.1").LockedURL("main"), minio.SecretDir(t, nil)
	c := local.Up(t, fmt.Sprintf("replicas: 1\nbackup: {url: %q, secretDir: %q, interval: 1s, retention: {count: 1}}", url, secrets))
	awaitBackup(c, 1)
	w := newWorkload(t, c, 2)
	w.run(10)
	w.during(0, "backup", "now")
	writer := awaitBackup(c, w.last).Members[0]
	c.Signal(syscall.SIGKILL, writer.AgentPID, writer.EtcdPID)
	c.Await("it is back", func(s local.Status) bool { return s.Healthy() && s.Members[0].AgentPID != writer.AgentPID })
	w.run(10)
	c.Run("backup", "now")
	if status := awaitBackup(c, w.last); !status.Backup.Locked || status.Backup.Gap != "" {
		t.Errorf("the status: %+v", status.Backup)
	}
	if verified := result(c, t, "backup", "verify", "--all"); !verified.HashedLive {
		t.Errorf("the verification: %+v", verified)
	}
	for revision := int64(1); revision <= w.last; revision++ {
		dir := t.TempDir()
		c.Run("backup", "export", filepath.Join(dir, "db"), "--from", url, "--secret-dir", secrets, "--revision", fmt.Sprint(revision))
		if got := exported(t, member.Place{URL: "file://" + filepath.Join(dir, "db")}, 0); got != (contents{revision, w.history[revision]}) {
			t.Fatalf("revision %d is restored as %d:\n%s\nand was:\n%s", revision, got.revision, got.keys, w.history[revision])
		}
	}
}
