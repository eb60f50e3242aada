//go:build e2e && backup && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"filippo.io/age"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/minio"
)

// backedUpCluster returns the cluster, its spec, its store's URL and its key.
func backedUpCluster(t *testing.T, further string) (_ *cluster, spec, url string, _ *age.X25519Identity) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	url = minio.New(t, *minioProgram, clientHost).URL("main")
	spec = fmt.Sprintf("%s, backup: {url: %q, secretName: backup, interval: 1s, recipients: [%s]}", further, url, key.Recipient())
	c := newNamespace(t)
	c.storeSecret("backup", key)
	c.apply(spec)
	c.awaitReady()
	return c, spec, url, key
}

func TestTheRunbookBringsBackADeletedNamespaceForItsOldClients(t *testing.T) {
	t.Parallel()
	c, spec, url, key := backedUpCluster(t, "auth: {users: [{name: cert, permissions: [{prefix: /}]}, {name: word, credential: Password, permissions: [{prefix: /}]}]}")
	clients := map[member.UserName]*clientv3.Client{}
	for _, user := range []member.UserName{"cert", "word"} {
		eventually(t, "a write as "+string(user), func() (err error) {
			if clients[user], err = c.dialAs(user); err != nil {
				return err
			}
			return put(clients[user], "/before", "")
		})
	}
	c.quorate("backup", "now", "main")
	revision := c.set("kept")
	if s := c.awaitBackup(revision); !s.Backup.HasCredentials {
		t.Errorf("the backups: %+v", s.Backup)
	}
	volume := c.dataDir("main-0")
	run(t, "kubectl", "delete", "namespace", c.Namespace)
	eventually(t, "the volumes to be deleted", func() error {
		if _, err := os.Stat(volume); err == nil {
			return fmt.Errorf("%s remains", volume)
		}
		return nil
	})

	dir := t.TempDir()
	must(t, os.Rename(minio.SecretDir(t, map[string]string{"age.key": key.String()}), filepath.Join(dir, "secrets")))
	must(t, os.WriteFile(filepath.Join(dir, "cluster.yaml"), []byte(c.document(spec)), 0o600))
	page, err := os.ReadFile("../../docs/disaster.md")
	must(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		t.Log(run(t, "env", "--chdir", dir, "STORE="+url, "NAMESPACE="+c.Namespace, "sh", "-ec", string(block[1])))
	}
	for user, client := range clients {
		eventually(t, "the old client to go on as "+string(user), func() error { return put(client, "/after", "") })
	}
	c.expectValue("kept", revision)
}

func TestADrillAndAStaleManifestChangeNothingForProduction(t *testing.T) {
	t.Parallel()
	production, spec, url, key := backedUpCluster(t, "replicas: 1")
	firstDay := production.set("first day")
	production.awaitBackup(production.set("later"))

	drill := newNamespace(t)
	drill.storeSecret("backup", key)
	drill.apply(spec + fmt.Sprintf(", restoreFrom: {url: %q, revision: %d}", url, firstDay))
	drill.awaitStall("holds backups that this data lacks")
	drill.apply(fmt.Sprintf("replicas: 1, restoreFrom: {url: %q}, backup: {url: %[1]q, secretName: backup, interval: 1s, snapshotEvery: 1s, retention: {age: 1s}}", url))
	drill.awaitReady()
	if string(get[corev1.Secret](drill, drill.Client()).Data["ca.crt"]) == string(get[corev1.Secret](production, production.Client()).Data["ca.crt"]) {
		t.Error("the copy has production's CA, unasked")
	}
	began := drill.awaitBackup(drill.set("drill")).Backup.SnapshotTime
	drill.await("retention to run", func(s status) bool { return s.Backup != nil && s.Backup.SnapshotTime.Sub(began.Time).Seconds() >= 3 })
	drill.remove()

	paid := production.set("paid")
	production.awaitBackup(paid)
	contains(t, production.quorate("restore", "main", "--revision", fmt.Sprint(firstDay), "--dry-run"), fmt.Sprint("after revision ", firstDay))
	production.wipe("main-0")
	production.awaitStall("DataLost")
	production.quorate("recover", "main", "--confirm", "main")
	production.expectValue("paid", paid)
}

func TestVolumesThatGoBackInTimeBeginABranch(t *testing.T) {
	t.Parallel()
	c, _, _, _ := backedUpCluster(t, "replicas: 3")
	c.awaitBackup(c.set("base"))
	members := c.status().Members
	whileStopped := func(script string) {
		c.patch("replicas: 0")
		c.kubectl("wait", "--for=delete", "pods", "--all", "--timeout="+patience.String())
		for _, m := range members {
			run(t, "sh", "-ec", script, "sh", c.dataDir(m.Name))
		}
		c.scale(3)
	}
	whileStopped(`cp -a --sparse=always "$1" "$1.earlier"`)
	for range 5 {
		c.set("undone")
	}
	c.awaitBackup(c.set("undone"))
	whileStopped(`rm -r "$1"; mv "$1.earlier" "$1"`)
	c.awaitCondition(v1alpha1.ConditionForked, metav1.ConditionTrue, "HistoriesCompete")
	revision := c.set("new")
	eventually(t, "the branch to be current", func() error {
		if s := c.awaitBackup(revision); s.Backup.Revision != revision || !meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionBackedUp) {
			return fmt.Errorf("the status is %+v", s)
		}
		return nil
	})
	contains(t, c.quorate("backup", "verify", "main"), "the hash that the live cluster recorded")
	c.quorate("restore", "main", "--confirm", "main")
	c.expectValue("new", revision)
}

func TestAClusterOfOneWhoseNodeIsGoneIsRecoveredByFollowingStatus(t *testing.T) {
	c, _, _, _ := backedUpCluster(t, "replicas: 1")
	revision := c.set("kept")
	lost := c.awaitBackup(revision).Members[0]
	breakNode(t, lost.Node, theLab.Remove, theLab.PowerOn)
	c.awaitWait("quorate member replace")
	c.quorate("member", "replace", lost.Name)
	c.awaitStall("quorate recover --dry-run")
	contains(t, c.quorate("recover", "main", "--dry-run"), "--confirm main")
	c.quorate("recover", "main", "--confirm", "main")
	c.awaitReady()
	c.expectValue("kept", revision)
}
