package summary

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/plan"
)

func backupsStatus(seen plan.Observation, view plan.View) (status v1alpha1.BackupsStatus) {
	if founding := seen.Founding; founding != nil {
		status.Epoch = founding.Epoch.Number
		if last := founding.Restores.Last; last.Message != "" {
			status.Restore = &v1alpha1.RestoreStatus{ID: last.ID, Refused: last.Refused, Message: last.Message}
		}
	}
	if writer, found := view.Writer(); found {
		b := writer.Report.Backup
		status.Backup = &v1alpha1.BackupStatus{
			Member: string(writer.Name), Revision: b.Latest.Revision, Gap: b.Gap,
			Time: timeUnlessZero(b.Latest.Time), SnapshotTime: timeUnlessZero(b.Snapshot.Time), VerifiedTime: timeUnlessZero(b.Verified.Time),
		}
	}
	return status
}

func timeUnlessZero(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return new(metav1.NewTime(at.Truncate(time.Second)))
}

// backupConditions leave Ready alone: a store that fails harms no client.
func backupConditions(survey coordinate.Survey, view plan.View) []metav1.Condition {
	const kind = v1alpha1.ConditionBackedUp
	if survey.Template.Backup == nil {
		return nil
	}
	writer, found := view.Writer()
	if !found {
		return []metav1.Condition{{Type: kind, Status: metav1.ConditionUnknown, Reason: "NoWriter", Message: "no member is writing backups"}}
	}
	b := writer.Report.Backup
	backedUp := condition(kind, true, "BackedUp", fmt.Sprintf("%s writes changes every %s", writer.Name, survey.Template.Backup.Interval))
	if b.Problem.Reason != "" {
		backedUp = condition(kind, false, string(b.Problem.Reason), b.Problem.Message)
	} else if b.Snapshot.Revision == 0 {
		backedUp = metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Reason: "Starting", Message: fmt.Sprintf("%s is reading the store, or taking the first snapshot", writer.Name)}
	}
	switch {
	case b.Verified.Time.IsZero():
		return []metav1.Condition{backedUp}
	case b.Verified.Error != "":
		return []metav1.Condition{backedUp, condition(v1alpha1.ConditionBackupVerified, false, "VerificationFailed", b.Verified.Error)}
	}
	return []metav1.Condition{backedUp, condition(v1alpha1.ConditionBackupVerified, true, "Verified", fmt.Sprintf("revision %d was restored into scratch space", b.Verified.Revision))}
}
