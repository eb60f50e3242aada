//go:build e2e && backup && linux

package e2e

import (
	"fmt"
	"testing"

	"filippo.io/age"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/minio"
)

func TestBackupToS3RestoreInPlaceAndIntoANewCluster(t *testing.T) {
	t.Parallel()
	key, err := age.GenerateX25519Identity()
	must(t, err)
	url := minio.New(t, *minioProgram, clientHost).URL("main")
	spec := fmt.Sprintf("backup: {url: %q, secretName: store, interval: 1s, recipients: [%s]}", url, key.Recipient())
	c := newNamespace(t)
	c.storeSecret("store", key)
	for invalid, fix := range map[string]string{
		"backup: {url: 'https://example.com'}": "use s3://", "backup: {url: 's3://a', interval: 500ms}": "from 1s to 1h", "restore: {id: a}": "give restore.url",
		"restore: {id: a, recover: true, revision: 3}": "whatever is newest", "restoreFrom: {url: 's3://a', revision: 3, time: '2026-01-01T00:00:00Z'}": "not both",
	} {
		output, _ := c.tryApply(c.document(invalid), "--dry-run=server")
		contains(t, output, fix)
	}
	c.apply(spec)
	c.awaitReady()
	c.awaitCondition(v1alpha1.ConditionBackedUp, metav1.ConditionTrue, "every 1s")
	good := c.set("good")
	c.set("bad")
	contains(t, c.quorate("backup", "verify", "main"), "the hash that the live cluster recorded")
	contains(t, c.quorate("backup", "now", "main"), "Saved revision")

	declared := spec + fmt.Sprintf(", restore: {id: undo, revision: %d}", good)
	c.apply(declared)
	c.await("a whole cluster in epoch 1", func(s status) bool { return isReady(s) && s.Epoch == 1 && s.ReadyReplicas == 3 })
	c.expectValue("good", good)
	later := c.set("later")
	c.apply(spec)
	c.awaitReady()
	c.apply(declared)
	if s := c.awaitReady(); s.Epoch != 1 {
		t.Errorf("the same manifest restored again: %+v", s.Restore)
	}
	c.quorate("backup", "now", "main")
	c.awaitBackup(later)
	c.remove()

	heir := newNamespace(t)
	heir.storeSecret("store", key)
	heir.storeSecret("old-store", key)
	heir.apply("replicas: 1, " + spec)
	heir.awaitStall("set spec.restoreFrom.url")
	heir.apply("replicas: 1, " + spec + fmt.Sprintf(", restoreFrom: {url: %q, secretName: old-store}", url))
	heir.await("a copy that backs up", func(s status) bool { return isReady(s) && s.Epoch == 0 && s.Backup != nil && s.Backup.Revision > later })
	heir.expectValue("later", later)
}

func TestBackupRecoveryFromOneDisk(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	revision := c.set("kept")
	before, resume := c.status(), c.pause() // Or the first might be healed before the second is lost.
	for _, m := range followers(before) {
		c.wipe(m.Name)
	}
	for _, m := range followers(before) {
		c.awaitState(m.Name, member.Waiting)
	}
	resume()
	c.awaitStall("DataLost")
	contains(t, c.quorate("recover", "main", "--dry-run"), "from the disk of "+before.Leader, "its disk is empty")
	contains(t, c.quorate("recover", "main", "--confirm", "main"), "3 of 3 voters are healthy", "epoch 1 began")
	c.expectValue("kept", revision)
}
