package summary

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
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
