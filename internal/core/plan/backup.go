package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// The reasons that come of backups and restores.
const (
	ReasonSnapshotting  Reason = "Snapshotting"
	ReasonBackupFailing Reason = "BackupFailing"
	ReasonStoreInTheWay Reason = "StoreNotEmpty"
	ReasonRestoring     Reason = "Restoring"
	ReasonRestoreFailed Reason = "RestoreFailed"
	ReasonFenced        Reason = "Fenced"
)

// Backups is what a spec says of backups and restores. Each part is zero where it says nothing.
type Backups struct {
	To member.Place `json:"to,omitzero"`
	// Initial is where a new cluster gets its data.
	Initial member.Restore `json:"seed,omitzero"`
	// Request replaces the data of a cluster that exists.
	Request member.Restore `json:"request,omitzero"`
}

// RunTask gives a member's backup worker a task, unless it has it. The coordinator adds the template.
type RunTask struct {
	Name member.Name
	Task member.Task
}

func (s RunTask) String() string {
	switch s.Task.Kind {
	case member.TaskSnapshot:
		return "take a snapshot on " + string(s.Name)
	case member.TaskCheckVacant:
		return "check that the backup store is empty"
	case member.TaskCheckDemotion:
		return "check that the stores allow a switchover"
	case member.TaskHandOver, member.TaskKeepUnsent:
		return "store the last changes of " + string(s.Name)
	case member.TaskClaim:
		return "claim the next epoch"
	default:
		return "prepare the restored data on " + string(s.Name)
	}
}

func (RunTask) step() {}

// named gives a task an ID that is the same for every coordinator, and differs if the request does.
func named(task member.Task) member.Task {
	to := task.Restore.To
	task.ID = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %t %q %d %d",
		task.Kind, task.Token, task.Label, task.Restore.ID, task.Restore.Recover, task.Restore.From, to.Revision, to.Time.UnixMilli())))
	if r := task.Restore; r.As != "" || r.Unchecked || r.Credentials != "" {
		task.ID = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, task.ID, r.As, r.Unchecked, r.Credentials)))
	}
	if task.Restore.Recover { // It is prepared again if any disk has moved on since.
		task.ID = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, task.ID, task.Floor, task.Spare)))
	}
	return task
}

// Writer returns the member that writes backups. Of two, it is the one that has come further.
func (v View) Writer() (Seat, bool) {
	writers := filter(v.Seats, func(seat Seat) bool {
		return seat.Report != nil && seat.Report.Backup != nil && !seat.Foreign && !seat.Outlived
	})
	if len(writers) == 0 {
		return Seat{}, false
	}
	return slices.MaxFunc(writers, func(a, b Seat) int { return a.lastCurrent().Compare(b.lastCurrent()) }), true
}

func (s Seat) lastCurrent() time.Time {
	return slices.MaxFunc(s.Report.Stores(), func(a, b *member.BackupReport) int { return a.CurrentAt.Compare(b.CurrentAt) }).CurrentAt
}

// Inspector returns the member that clients miss least while it answers an inquiry: a sound follower if there is one.
func (v View) Inspector() (Seat, bool) {
	seats := filter(v.Seats, func(seat Seat) bool { return seat.Report != nil && !seat.Foreign && !seat.Outlived })
	if len(seats) == 0 {
		return Seat{}, false
	}
	able := func(seat Seat) bool { return slices.Contains(seat.Report.Capabilities, member.Inquiries) }
	return slices.MinFunc(seats, func(a, b Seat) int {
		return cmp.Or(preferring(able(a), able(b)), preferring(a.Healthy(), b.Healthy()), preferring(!a.defragmenting(), !b.defragmenting()), preferring(!a.Report.IsSlow(), !b.Report.IsSlow()),
			preferring(!a.Report.Leads(), !b.Report.Leads()), preferring(a.Report.Backup == nil, b.Report.Backup == nil))
	}), true
}

// snapshotFirst has nothing to say once the store has a snapshot with the label, or where no member backs up.
func (s *situation) snapshotFirst(label string) *Decision {
	writer, found := s.Writer()
	switch {
	case s.want.Backups.To.URL == "" || !slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.BacksUp }):
		return nil
	case !found:
		return wait(ReasonSnapshotting, "waiting for a member to take up the backups, for a snapshot %s", label)
	case slices.ContainsFunc(writer.Report.Stores(), func(b *member.BackupReport) bool { return b.Label == label }):
		return nil
	case !slices.ContainsFunc(writer.Report.Stores(), func(b *member.BackupReport) bool { return b.Problem.Reason == "" }):
		return stall(ReasonBackupFailing, "a snapshot must be taken %s, and %s; repair the store, or remove spec.backup", label, writer.Report.Backup.Problem.Message)
	case writer.Report.Backup.Taking == label:
		return wait(ReasonSnapshotting, "%s is taking a snapshot %s", writer.Name, label)
	}
	task := named(member.Task{Kind: member.TaskSnapshot, Label: label, Token: s.seen.Founding.Token})
	return act(RunTask{writer.Name, task}, ReasonSnapshotting, "taking a snapshot %s", label)
}

// followTask returns the member on which a task is done. Until then it returns what to do about that.
func (s *situation) followTask(start RunTask, reason Reason, doing string) (Seat, *Decision) {
	has := filter(s.Seats, func(seat Seat) bool {
		return seat.Report != nil && seat.Report.Staging != nil && seat.Report.Staging.ID == start.Task.ID
	})
	// A recovery must come from the newest disk, which may have only just appeared.
	if start.Task.Restore.Recover {
		has = filter(has, func(seat Seat) bool { return seat.Name == start.Name })
	}
	if seat, ok := first(has, func(seat Seat) bool { return seat.Report.Staging.Done }); ok {
		return seat, nil
	}
	if len(has) > 0 {
		return Seat{}, wait(reason, "%s is %s", has[0].Name, doing)
	}
	return Seat{}, act(start, reason, "%s is %s", start.Name, doing)
}

// foundWithBackups has its say on a decision to record the founding. A store that holds backups forbids
// an empty cluster, and a request that is already in the spec was meant for an earlier one.
func (s *situation) foundWithBackups(decision *Decision) *Decision {
	step, records := decision.Step.(RecordFounding)
	if !records {
		return decision
	}
	backups := s.want.Backups
	step.Founding.Restores = step.Founding.Restores.spend(backups.Request.ID)
	if step.Founding.Token != "" {
		s.recallEpoch(&step.Founding)
	}
	switch s.recallSite(&step.Founding); {
	case step.Founding.IsStandby():
		decision.Message = "recording that the cluster is a standby"
	case step.Founding.Token != "":
	case backups.Initial.From.URL != "":
		return s.foundFromBackup(step.Founding)
	case backups.To.URL != "":
		check := RunTask{step.Founding.Founders[0].Name, named(member.Task{Kind: member.TaskCheckVacant, Restore: member.Restore{From: backups.To}})}
		seat, pending := s.followTask(check, ReasonFounding, "checking that the backup store is empty")
		if pending != nil {
			return pending
		} else if seat.Report.Staging.Error != "" {
			return stall(ReasonStoreInTheWay, "%s", seat.Report.Staging.Error)
		}
	}
	decision.Step = step
	return decision
}

// recallEpoch completes a record that is being made again from the members' disks.
func (s *situation) recallEpoch(founding *ClusterRecord) {
	for _, r := range s.seen.Reports() {
		if r != nil && (r.Epoch.Ends(founding.Token, founding.Epoch) || r.Token == founding.Token) {
			founding.Token, founding.Epoch = r.Token, r.Epoch
		}
	}
}

func (s *situation) foundFromBackup(planned ClusterRecord) *Decision {
	start := RunTask{planned.Founders[0].Name, named(member.Task{Kind: member.TaskStage, Restore: s.want.Backups.Initial})}
	seat, pending := s.followTask(start, ReasonRestoring, "restoring the cluster's first data")
	if pending != nil {
		return pending
	}
	staged := seat.Report.Staging
	if staged.Error != "" {
		return stall(ReasonRestoreFailed, "spec.restoreFrom cannot be restored, and is tried again: %s", staged.Error)
	}
	if inheriting := s.inherit(staged.Inheritance); inheriting != nil {
		return inheriting
	}
	founding := ClusterRecord{Restores: planned.Restores}.succeededBy(SettleRestore{FirstMember: seat.Name, Staged: &staged.TaskResult, AuthOff: s.want.AuthOff})
	return act(RecordFounding{founding}, ReasonRestoring, "recording that the cluster begins with the data on %s", seat.Name)
}
