//go:build e2e

package stores

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func TestEachStore(t *testing.T) {
	for name, start := range emulators {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStore(t, start)
			mistakesAreNamed(t, s)
			backUpVerifyRestoreAndExpire(t, s)
		})
	}
}

// mistakesAreNamed shows that a store which cannot be read is never taken for an empty one.
func mistakesAreNamed(t *testing.T, s *store) {
	c := newCluster(t)
	list := func(place string, changes map[string]string) []string {
		return []string{"backup", "list", "--from", s.at(place), "--secret-dir", s.secretDir(changes)}
	}
	local.Says(t, c.Run(list(bucket+"/main", nil)...), "holds nothing to restore")
	c.Refused(list("mistyped/main", nil), "://mistyped/main", "404")
	c.Refused(list(bucket+"/main", s.wrong), "403")
	c.Refused(list(bucket+"/main", map[string]string{"ca.crt": "another"}), "certificate signed by unknown authority")
}

func backUpVerifyRestoreAndExpire(t *testing.T, s *store) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	url, secrets := s.at(bucket+"/some/main"), s.secretDir(map[string]string{"age.key": key.String()})
	place := fmt.Sprintf("url: %q, secretDir: %q", url, secrets)
	c := up(t, fmt.Sprintf("backup: {%s, interval: 1s, retention: {count: 1}, recipients: [%s]}", place, key.Recipient()))
	first := put(t, c, "/first", "logged")

	// A lock keeps the first snapshot from expiring. The second is uploaded in parts.
	s.locked.Store(true)
	noise := make([]byte, 1<<20)
	for i := range 11 {
		_, _ = rand.Read(noise)
		put(t, c, fmt.Sprint("/large/", i), string(noise))
	}
	second := result(t, c, "backup", "now")
	c.Await("the lock is reported", func(status local.Status) bool { return backedUp(status) && status.Backup.Locked })
	if ranges := result(t, c, "backup", "list").Ranges; second.Bytes < 11<<20 || len(ranges) != 1 || ranges[0].From.Revision >= first {
		t.Fatalf("after a snapshot of %d bytes in a locked store, the ranges are %+v", second.Bytes, ranges)
	}

	s.locked.Store(false)
	third := result(t, c, "backup", "now")
	if ranges := result(t, c, "backup", "list").Ranges; len(ranges) != 1 || ranges[0].Snapshots != 1 || ranges[0].From.Revision != third.Point.Revision || s.deletedLog.Load() == 0 {
		t.Fatalf("retention has deleted %d pieces of log, and left %+v", s.deletedLog.Load(), ranges)
	}
	c.Refused([]string{"backup", "export", filepath.Join(t.TempDir(), "db"), "--revision", fmt.Sprint(first)}, "no backup has revision")

	good, want := put(t, c, "/key", "good"), c.Dump("/")
	last := put(t, c, "/key", "bad")
	if verified := result(t, c, "backup", "verify", "--all"); !verified.HashedLive || verified.Hashed != last {
		t.Errorf("the verification of revision %d: %+v", last, verified)
	}
	c.Run("restore", "--revision", fmt.Sprint(good), "--confirm", "main")
	if status := c.AwaitHealthy(); status.Epoch != 1 || c.Dump("/") != want {
		t.Errorf("epoch %d does not hold what revision %d did, but %s", status.Epoch, good, c.Dump("/key"))
	}

	put(t, c, "/key", "in the new epoch")
	want = c.Dump("/")
	// Only a change of writer, of which each epoch has one or two, may write a head too soon.
	if logs := c.Log("main-0") + c.Log("main-1") + c.Log("main-2"); s.throttled.Load() > 4 || strings.Contains(logs, tooOften) {
		t.Errorf("%d writes came too soon, or one of them failed the backups", s.throttled.Load())
	}
	c.Stop()
	if copied := up(t, fmt.Sprintf("replicas: 1\nrestoreFrom: {%s}", place)); copied.Dump("/") != want {
		t.Errorf("a new cluster does not hold what the old one did, but %s", copied.Dump("/key"))
	}
	s.headsDenied.Store(true)
	c.Refused([]string{"backup", "list", "--from", url, "--secret-dir", secrets}, "/head", "403")
}

func TestABadKeyOfGooglesIsNamed(t *testing.T) {
	t.Parallel()
	s, c := newStore(t, startFakeGCS), newCluster(t)
	c.Start("-f", c.File(fmt.Sprintf("replicas: 1\nbackup: {url: %q, secretDir: %q}", s.at(bucket+"/main"), s.secretDir(map[string]string{"gcs.json": "x"}))))
	status := c.Await("founding is refused", func(status local.Status) bool { return status.Reason() == "StoreNotEmpty" })
	local.Says(t, meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled).Message, "invalid character 'x'", "gcs.json")
}

func TestNoErrorShowsASignatureOfAzures(t *testing.T) {
	t.Parallel()
	s := newStore(t, startAzurite)
	secrets := s.secretDir(map[string]string{"ca.crt": "another", "AZURE_STORAGE_CONNECTION_STRING": "BlobEndpoint=" + s.front.URL + "/account;SharedAccessSignature=sv=1&sig=hidden"})
	output, _ := newCluster(t).Try("backup", "list", "--from", s.at(bucket)+"?storage_account=account", "--secret-dir", secrets)
	if local.Says(t, output, "unknown authority"); strings.Contains(output, "hidden") {
		t.Error(output)
	}
}

func up(t *testing.T, spec string) *local.Cluster {
	c := newCluster(t)
	c.Start("-f", c.File(spec))
	if c.AwaitHealthy().Backup != nil {
		c.Await("the first snapshot", backedUp)
	}
	return c
}

func backedUp(status local.Status) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionBackedUp)
}

// put returns the revision, once that is in the store.
func put(t *testing.T, c *local.Cluster, key, value string) int64 {
	t.Helper()
	client := c.Client()
	defer client.Close()
	answer, err := client.Put(c.Context(), key, value)
	if err != nil {
		t.Fatal(err)
	}
	c.Await(key+" is backed up", func(status local.Status) bool {
		return backedUp(status) && status.Backup.Revision >= answer.Header.Revision
	})
	return answer.Header.Revision
}

func result(t *testing.T, c *local.Cluster, args ...string) (result member.TaskResult) {
	t.Helper()
	if err := json.Unmarshal([]byte(c.Run(append(args, "-o", "json")...)), &result); err != nil {
		t.Fatal(err)
	}
	return result
}
