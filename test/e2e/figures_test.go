//go:build e2e && backup && linux

package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/minio"
)

// A port-forward to an agent that has died can stay open and carry nothing.
func TestAWatchedStatusFollowsTheBackupsAfterTheirWriterRestarts(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	c := newNamespace(t)
	c.storeSecret("store", key)
	c.apply(fmt.Sprintf("replicas: 1, backup: {url: %q, secretName: store}", minio.New(t, *minioProgram, clientHost).URL("main")))
	node, watched := c.awaitReady().Members[0].Node, c.open()
	look := func() status {
		document, err := watched.Get(t.Context())
		must(t, err)
		return document.Status
	}
	shown := func() int64 { return cmp.Or(look().Backup, &v1alpha1.BackupStatus{}).Revision }
	// The operator may store the first write's figures along with other news.
	follows := func() {
		for range 2 {
			revision := c.set("value")
			for deadline := time.Now().Add(time.Minute); shown() < revision; time.Sleep(200 * time.Millisecond) {
				if time.Now().After(deadline) {
					fresh, err := c.open().Get(t.Context())
					must(t, err)
					t.Fatalf("status shows revision %d, and not %d; a new command shows %+v", shown(), revision, fresh.Status.Backup)
				}
			}
		}
	}
	follows()

	// With no operator, status dials the agent although it is down. The kubelet delays the second restart.
	startOperator := stopOperator(t)
	eventually(t, "status to miss the operator", func() error {
		if conditions := look().Conditions; !strings.Contains(fmt.Sprint(conditions), "Seen directly") {
			return fmt.Errorf("it has %v", conditions)
		}
		return nil
	})
	for restarts := range int32(2) {
		_, err = theLab.KillProcesses(node, "quorate-agent")
		must(t, err)
		eventually(t, "the agent to run again", func() error {
			look()
			if agent := c.pod("main-0").Status.ContainerStatuses[0]; agent.RestartCount <= restarts || !agent.Ready {
				return fmt.Errorf("it is %+v", agent.State)
			}
			return nil
		})
	}
	startOperator()
	must(t, awaitOperator())
	c.awaitReady()
	follows()
}
