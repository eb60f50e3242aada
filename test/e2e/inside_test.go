//go:build e2e && backup && linux

package e2e

import (
	"fmt"
	"testing"

	"filippo.io/age"

	"quorate.dev/quorate/test/minio"
)

func TestBackupsShowWhatChangedAndUndoIt(t *testing.T) {
	t.Parallel()
	key, err := age.GenerateX25519Identity()
	must(t, err)
	c := newNamespace(t)
	c.storeSecret("store", key)
	c.apply(fmt.Sprintf("backup: {url: %q, secretName: store, recipients: [%s]}", minio.New(t, *minioProgram, clientHost).URL("main"), key.Recipient()))
	c.awaitReady()
	c.awaitBackup(1)
	flow := c.trafficFromPod()
	good := fmt.Sprint(c.set("good"))
	c.set("bad")
	contains(t, c.quorate("usage", "main"), "/quorate-drill/")
	contains(t, c.quorate("clients", "main"), " "+c.Namespace+"/main-")
	contains(t, c.quorate("history", "/key", "main"), "root")
	contains(t, c.quorate("diff", "/key", "main", "--revision", good, "--values"), "good → bad")
	contains(t, c.quorate("undo", "main", "--prefix", "/key", "--revision", good, "--confirm", "main"), "1 reverted")
	contains(t, c.quorate("get", "/key", "main", "--raw"), "good")
	flow.expectClean()

	c.kubectl("create", "role", "all-but-secrets", "--verb=get,list,watch,create",
		"--resource=etcdclusters,pods,pods/portforward,configmaps,services,statefulsets,persistentvolumeclaims,poddisruptionbudgets,networkpolicies,events")
	c.kubectl("create", "rolebinding", "viewer", "--role=all-but-secrets", "--user=viewer")
	for _, verb := range [][]string{{"usage"}, {"clients"}, {"history", "/key"}, {"get", "/key"}, {"undo", "--prefix", "/key", "--revision", good, "--dry-run"}} {
		output, err := c.try("quorate", append(verb, "main", "--as=viewer")...)
		if contains(t, output, `cannot get resource "secrets"`); err == nil {
			t.Errorf("%s needs no Secret", verb[0])
		}
	}
}
