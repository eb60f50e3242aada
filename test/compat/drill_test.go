//go:build compat

package compat

import (
	"fmt"
	"testing"

	"quorate.dev/quorate/test/local"
)

// The old programs make a drill the next epoch of its source.
func TestAnOldDrillFencesNobodyAndTheLogGoesOnWithNoGap(t *testing.T) {
	t.Parallel()
	place := "file://" + t.TempDir()
	spec := fmt.Sprintf("replicas: 1\nbackup: {url: %q, interval: 1s}", place)
	m := upMixed(t, old, spec)
	m.Run("backup", "now")
	before := m.backedUp("/before-the-drill")
	drill := upMixed(t, old, fmt.Sprintf("%s\nrestoreFrom: {url: %q}", spec, place))
	drill.backedUp("/of-the-drill")
	drill.Stop()
	then := m.Dump("/")
	m.Stop()

	m.install(today, "default")
	m.Start()
	m.AwaitHealthy()
	m.use(today)
	after := m.backedUp("/after-the-upgrade")
	if status := m.Status(); status.Backup.Gap != "" || !status.Healthy() {
		t.Errorf("after the upgrade: %+v", status)
	}
	local.Says(t, m.Run("status"), "the store also holds", "/epoch-1-")
	local.Says(t, m.Run("backup", "verify"), fmt.Sprintf("restored revision %d ", after), "the live cluster")
	m.Run("restore", "--revision", fmt.Sprint(before), "--confirm", "main")
	if restored := m.Dump("/"); restored != then {
		t.Errorf("the backups give:\n%s\nand the cluster held:\n%s", restored, then)
	}
}
