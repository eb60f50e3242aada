package conditions

import (
	"fmt"
	"slices"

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
	b := writer.Report.Backup
	all := []Condition{condition(kind, true, "BackedUp", fmt.Sprintf("%s writes changes every %s", writer.Name, survey.Template.Backup.Interval))}
	if b.Problem.Reason != "" {
		all[0] = condition(kind, false, plan.Reason(b.Problem.Reason), b.Problem.Message)
	} else if b.Snapshot.Revision == 0 {
		all[0] = unknown(kind, "Starting", fmt.Sprintf("%s is reading the store, or taking the first snapshot", writer.Name))
	}
	if b.Fork != "" {
		all = append(all, condition(Forked, true, "HistoriesCompete", fmt.Sprintf(
			"the store also holds %s. Restore what you need of that, and then run `quorate backup release HISTORY`", b.Fork)))
	}
	switch {
	case b.Verified.Time.IsZero():
		return all
	case b.Verified.Error != "":
		return append(all, condition(BackupVerified, false, "VerificationFailed", b.Verified.Error))
	}
	return append(all, condition(BackupVerified, true, "Verified", fmt.Sprintf("revision %d was restored into scratch space", b.Verified.Revision)))
}

func stalled(seat plan.Seat) bool { return seat.Report != nil && seat.Report.Stalled }
