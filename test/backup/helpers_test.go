package backup

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// directory is a store on this machine.
type directory string

func newStore(t testing.TB) directory { return directory(filepath.Join(t.TempDir(), "the backups")) }

func (d directory) url() string { return (&url.URL{Scheme: "file", Path: string(d)}).String() }

// spec is the line that turns on backups to the store, with any further fields.
func (d directory) spec(fields ...string) string {
	return fmt.Sprintf("backup: {%s}", strings.Join(append(fields, fmt.Sprintf("url: %q, interval: 1s", d.url())), ", "))
}

// files lists the objects in one kind of directory, the oldest first.
func (d directory) files(t testing.TB, kind string) []string {
	return must(filepath.Glob(filepath.Join(string(d), "cluster-*", "epoch-*", kind, "*Z")))(t)
}

// fingerprint changes whenever anything is written.
func (d directory) fingerprint(t testing.TB) string {
	var text strings.Builder
	check(t, filepath.WalkDir(string(d), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&text, path, info.ModTime())
		}
		return nil
	}))
	return text.String()
}

// contents is a key space at one revision.
type contents struct {
	revision int64
	keys     string
}

func describe(kvs []*mvccpb.KeyValue) string {
	var text strings.Builder
	for _, kv := range kvs {
		fmt.Fprintf(&text, "%q=%q create %d mod %d version %d lease %x\n", kv.Key, kv.Value, kv.CreateRevision, kv.ModRevision, kv.Version, kv.Lease)
	}
	return text.String()
}

func read(c *local.Cluster, t testing.TB, client *clientv3.Client, options ...clientv3.OpOption) contents {
	t.Helper()
	all := must(client.Get(c.Context(), "\x00", append(options, clientv3.WithFromKey())...))(t)
	return contents{all.Header.Revision, describe(all.Kvs)}
}

func mustHold(c *local.Cluster, t testing.TB, want contents) contents {
	t.Helper()
	client := c.Client()
	defer client.Close()
	got := read(c, t, client)
	if got.keys != want.keys {
		t.Errorf("the cluster holds:\n%s\nand at revision %d it held:\n%s", got.keys, want.revision, want.keys)
	}
	return got
}

// write puts some keys, and returns all that the cluster then holds.
func write(c *local.Cluster, t testing.TB, value string, endpoints ...string) contents {
	t.Helper()
	client := c.Client(endpoints...)
	defer client.Close()
	for i := range 5 {
		must(client.Put(c.Context(), fmt.Sprint("/key/", i%4), value))(t)
	}
	return read(c, t, client)
}

func backedUp(s local.Status) metav1.Condition {
	if c := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionBackedUp); c != nil {
		return *c
	}
	return metav1.Condition{}
}

func awaitBackup(c *local.Cluster, revision int64) local.Status {
	return c.Await(fmt.Sprint("revision ", revision, " is backed up"), func(s local.Status) bool {
		return backedUp(s).Status == metav1.ConditionTrue && s.Backup.Revision >= revision
	})
}

func result(c *local.Cluster, t testing.TB, args ...string) (result member.TaskResult) {
	t.Helper()
	check(t, json.Unmarshal([]byte(c.Run(append(args, "-o", "json")...)), &result))
	return result
}

func metrics(s local.Status) string {
	_, text := local.Get(s.Member(s.Backup.Member).ProbeURL + "/metrics")
	return text
}

// grep returns the first line that starts with the prefix.
func grep(text, prefix string) string {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			return line
		}
	}
	return ""
}
