package conditions

import (
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// backupConditions leave Ready alone: a store that fails harms no client.
func backupConditions(survey coordinate.Survey, view plan.View) []Condition {
	const kind = BackedUp
	if survey.Template.Backup == nil {
		return nil
	}
	writer, found := view.Writer()
	// Until the next writer has stored something, nothing says that it does any better.
	if i := slices.IndexFunc(view.Seats, stalled); i >= 0 && (!found || writer.Report.Backup.CurrentAt.IsZero() && writer.Report.Backup.Problem.Reason == "") {
		return []Condition{condition(kind, false, plan.Reason(member.BackupStalled), fmt.Sprintf("the backups made no progress on %s, and no member has stored a change since", view.Seats[i].Name))}
	}
	if !found {
		return []Condition{unknown(kind, "NoWriter", "no member is writing backups")}
	}
	stores := writer.Report.Stores()
	var all []Condition
	for i, b := range stores {
		all = append(all, storeCondition([]member.ConditionType{BackedUp, SecondBackedUp}[i], writer.Name, b, survey.Template.Backup.Interval))
	}
	if i := slices.IndexFunc(stores, func(b *member.BackupReport) bool { return b.Fork != "" }); i >= 0 {
		all = append(all, condition(Forked, true, "HistoriesCompete", fmt.Sprintf(
			"the store also holds %s. Restore what you need of that, and then run `quorate backup release HISTORY`", stores[i].Fork)))
	}
	switch failed := slices.IndexFunc(stores, func(b *member.BackupReport) bool { return b.Verified.Error != "" }); {
	case failed > 0:
		return append(all, condition(BackupVerified, false, "VerificationFailed", "in the second store: "+stores[failed].Verified.Error))
	case failed == 0:
		return append(all, condition(BackupVerified, false, "VerificationFailed", stores[0].Verified.Error))
	case stores[0].Verified.Time.IsZero():
		return all
	}
	return append(all, condition(BackupVerified, true, "Verified", fmt.Sprintf("revision %d was restored into scratch space", stores[0].Verified.Revision)))
}

func storeCondition(kind member.ConditionType, writer member.Name, b *member.BackupReport, interval time.Duration) Condition {
	switch {
	case b.Problem.Reason != "":
		return condition(kind, false, plan.Reason(b.Problem.Reason), b.Problem.Message)
	case b.Snapshot.Revision == 0:
		return unknown(kind, "Starting", fmt.Sprintf("%s is reading the store, or taking the first snapshot", writer))
	}
	return condition(kind, true, "BackedUp", fmt.Sprintf("%s writes changes every %s", writer, interval))
}

func stalled(seat plan.Seat) bool { return seat.Report != nil && seat.Report.Stalled }
