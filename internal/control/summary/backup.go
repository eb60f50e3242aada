package summary

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func backupsStatus(survey coordinate.Survey, view plan.View) (status v1alpha1.BackupsStatus) {
	seen := survey.Observation
	if request, pending := plan.Pending(survey.Spec, seen); pending {
		status.PendingRestore = request.ID
	}
	if founding := seen.Founding; founding != nil {
		status.Epoch = founding.Epoch.Number
		if last := founding.Restores.Last; last.Message != "" && !strings.HasPrefix(last.ID, plan.SwitchoverMark) {
			status.Restore = &v1alpha1.RestoreStatus{ID: last.ID, Refused: last.Refused, Message: last.Message}
		}
	}
	if writer, found := view.Writer(); found {
		status.Backup = storeStatus(writer, writer.Report.Backup, survey.Template.Backup)
		status.SecondBackup = storeStatus(writer, writer.Report.SecondBackup, survey.Template.Backup)
	}
	return status
}

func storeStatus(writer plan.Seat, b *member.BackupReport, policy *member.Backup) *v1alpha1.BackupStatus {
	if b == nil {
		return nil
	}
	status := &v1alpha1.BackupStatus{
		Member: string(writer.Name), Revision: b.Latest.Revision, Gap: b.Gap, Locked: b.Locked, HasCredentials: b.HasCredentials,
		Time: timeUnlessZero(b.Latest.Time), SnapshotTime: timeUnlessZero(b.Snapshot.Time), VerifiedTime: timeUnlessZero(b.Verified.Time),
	}
	// Within two intervals the figures would change with every write, and say nothing.
	since := writer.Report.CheckedAt.Sub(cmp.Or(b.CurrentAt, b.Latest.Time, writer.Report.CheckedAt))
	if behind := writer.Report.StoreRevision - b.Latest.Revision; policy != nil && behind > 0 && since > 2*policy.Interval+time.Second {
		status.UnstoredRevisions, status.UnstoredSeconds = behind, int64(since.Seconds())
	}
	return status
}

func timeUnlessZero(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return new(metav1.NewTime(at.Truncate(time.Second)))
}
