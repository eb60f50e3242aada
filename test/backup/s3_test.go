//go:build (e2e || ci) && linux

package backup

import (
	"fmt"
	"testing"
	"time"

	"filippo.io/age"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/test/local"
	"quorate.dev/quorate/test/minio"
)

func TestEncryptedBackupsInS3ThroughAnOutage(t *testing.T) {
	t.Parallel()
	server, key := minio.New(t, "minio", "127.0.0.1"), must(age.GenerateX25519Identity())(t)
	url, secrets := server.URL("some/main"), minio.SecretDir(t, map[string]string{"age.key": key.String()})
	c := local.Up(t, fmt.Sprintf("replicas: 1\nbackup: {url: %q, secretDir: %q, interval: 1s, recipients: [%s]}", url, secrets, key.Recipient()))
	awaitBackup(c, 1)
	traffic := c.LoadThrough(c.Client(), load.Options{Writers: 2, Pause: 50 * time.Millisecond})
	server.Stop()
	c.Await("the outage is reported", func(s local.Status) bool { return backedUp(s).Reason == "StoreFailing" && s.Healthy() })
	traffic.MustBeClean()
	want := write(c, t, "written in the outage")
	server.Start()
	awaitBackup(c, want.revision)
	if verified := result(c, t, "backup", "verify", "--all"); verified.Hashed != want.revision {
		t.Errorf("the verification: %+v", verified)
	}

	wrong := minio.SecretDir(t, map[string]string{"age.key": must(age.GenerateX25519Identity())(t).String()})
	c.Refused([]string{"backup", "verify", "--from", url, "--secret-dir", wrong}, "/snapshots/", "no key in age.key opens it")
	write(c, t, "undone")
	c.Run("restore", "--revision", fmt.Sprint(want.revision), "--confirm", "main")
	mustHold(c, t, want)
}
