package sites

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/local"
	"quorate.dev/quorate/test/minio"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// store is a place for backups that can lose power, and get it back.
type store struct {
	url, secretDir string
	cut, mend      func()
}

func (s store) String() string { return fmt.Sprintf("url: %q, secretDir: %q", s.url, s.secretDir) }

// stores are two, with one key.
type stores struct {
	east, west store
	key        *age.X25519Identity
}

// directories are down while a file has their place.
func directories(t testing.TB) stores {
	key := must(age.GenerateX25519Identity())(t)
	directory := func() store {
		dir := filepath.Join(t.TempDir(), "backups")
		check(t, os.Mkdir(dir, 0o700))
		return store{
			url: (&url.URL{Scheme: "file", Path: dir}).String(), secretDir: minio.SecretDir(t, map[string]string{"age.key": key.String()}),
			cut: func() {
				// A writer may make the directory again before the file is there.
				for err := os.Rename(dir, dir+".away"); err != nil || os.WriteFile(dir, nil, 0o600) != nil; err = os.RemoveAll(dir) {
					check(t, err)
				}
			},
			mend: func() {
				for check(t, os.Remove(dir)); os.Rename(dir+".away", dir) != nil; {
					_ = os.RemoveAll(dir)
				}
			},
		}
	}
	return stores{directory(), directory(), key}
}

// backup is the line of a spec that backs up to one store, or two.
func (s stores) backup(first store, second ...store) string {
	line := fmt.Sprintf("backup: {%s, interval: 1s, recipients: [%s]", first, s.key.Recipient())
	for _, other := range second {
		line += fmt.Sprintf(", second: {%s}", other)
	}
	return line + "}"
}

// write puts some keys, and returns the cluster's revision.
func write(c *local.Cluster, t testing.TB, value string) (revision int64) {
	t.Helper()
	client := c.Client()
	defer client.Close()
	for i := range 5 {
		revision = must(client.Put(c.Context(), fmt.Sprint("/key/", i%4), value))(t).Header.Revision
	}
	return revision
}

func mustHold(c *local.Cluster, t testing.TB, want string) {
	t.Helper()
	if got := c.Dump("/key/"); got != want {
		t.Errorf("the cluster holds:\n%s\nand should hold:\n%s", got, want)
	}
}

func has(backup *v1alpha1.BackupStatus, revision int64) bool {
	return backup != nil && backup.Revision >= revision
}

func awaitBoth(c *local.Cluster, revision int64) local.Status {
	return c.Await(fmt.Sprint("both stores have revision ", revision), func(s local.Status) bool {
		return has(s.Backup, revision) && has(s.SecondBackup, revision) && s.Backup.HasCredentials && s.SecondBackup.HasCredentials &&
			meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionBackedUp) && meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionSecondBackedUp)
	})
}

func metricsOf(s local.Status, name string) string {
	_, text := local.Get(s.Member(name).ProbeURL + "/metrics")
	return text
}
