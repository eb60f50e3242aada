package conditions

import (
	"fmt"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/plan"
)

// backupConditions leave Ready alone: a store that fails harms no client.
func backupConditions(survey coordinate.Survey, view plan.View) []Condition {
	const kind = BackedUp
	if survey.Template.Backup == nil {
		return nil
	}
	writer, found := view.Writer()
	if !found {
		return []Condition{unknown(kind, "NoWriter", "no member is writing backups")}
	}
	b := writer.Report.Backup
	backedUp := condition(kind, true, "BackedUp", fmt.Sprintf("%s writes changes every %s", writer.Name, survey.Template.Backup.Interval))
	if b.Problem.Reason != "" {
		backedUp = condition(kind, false, plan.Reason(b.Problem.Reason), b.Problem.Message)
	} else if b.Snapshot.Revision == 0 {
		backedUp = unknown(kind, "Starting", fmt.Sprintf("%s is reading the store, or taking the first snapshot", writer.Name))
	}
	switch {
	case b.Verified.Time.IsZero():
		return []Condition{backedUp}
	case b.Verified.Error != "":
		return []Condition{backedUp, condition(BackupVerified, false, "VerificationFailed", b.Verified.Error)}
	}
	return []Condition{backedUp, condition(BackupVerified, true, "Verified", fmt.Sprintf("revision %d was restored into scratch space", b.Verified.Revision))}
}
