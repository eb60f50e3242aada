//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/test/minio"
)

var minioProgram = flag.String("minio", "minio", "the S3 server for the tests of backups")

// clientHost is the address of the lab's host on which tests run.
const clientHost = "172.30.0.2"

func (c *cluster) storeSecret(name string, key *age.X25519Identity) {
	c.t.Helper()
	data := maps.Clone(minio.Secrets)
	data["age.key"] = key.String()
	must(c.t, kube.Create(c.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}, StringData: data}))
}

func (c *cluster) awaitBackup(revision int64) status {
	c.t.Helper()
	var s status
	eventually(c.t, fmt.Sprint("a backup of revision ", revision), func() error {
		output, _ := c.try("quorate", "status", c.Cluster, "-o", "json") // The stored figures may be minutes old.
		if s = (status{}); json.Unmarshal([]byte(output), &s) != nil || s.Backup == nil || s.Backup.Revision < revision {
			return errors.New(output)
		}
		return nil
	})
	return s
}

// set writes the one key of these tests, and returns its revision.
func (c *cluster) set(value string) int64 {
	c.t.Helper()
	answer, err := c.dial().Put(c.t.Context(), "/key", value)
	must(c.t, err)
	return answer.Header.Revision
}

func (c *cluster) expectValue(value string, modified int64) {
	c.t.Helper()
	answer, err := c.dial().Get(c.t.Context(), "/key")
	must(c.t, err)
	if len(answer.Kvs) != 1 || string(answer.Kvs[0].Value) != value || answer.Kvs[0].ModRevision != modified {
		c.t.Errorf("got %v, want %q of revision %d", answer.Kvs, value, modified)
	}
}
