package backups

import (
	"os"
	"path/filepath"
	"testing"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/member"
)

func TestPreparedDataGoesOnceItsEpochHasBegunElsewhere(t *testing.T) {
	d, scratch := &Duty{config: member.Config{DataDir: t.TempDir()}}, t.TempDir()
	if err := os.Mkdir(filepath.Join(scratch, job.StagedDir), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := d.keepStaged(scratch, member.TaskState{TaskResult: member.TaskResult{Token: "prepared", Epoch: member.Epoch{Number: 2}}}); err != nil {
		t.Fatal(err)
	}
	if d.DropOvertaken(member.Grant{Token: "present", Epoch: member.Epoch{Number: 1}}); d.Staged() != "prepared" {
		t.Fatal("a join of the present epoch has cost a pending restore its data")
	}
	d.DropOvertaken(member.Grant{Token: "rival", Epoch: member.Epoch{Number: 2}})
	if left, err := os.ReadDir(d.config.DataDir); err != nil || len(left) > 0 {
		t.Errorf("the disk has %v, %v", left, err)
	}
}
