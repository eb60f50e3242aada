package display

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// backupLine is empty where backups are off.
func backupLine(status v1alpha1.EtcdClusterStatus, kind string, b *v1alpha1.BackupStatus, now time.Time) string {
	ago := func(at *metav1.Time) string { return since(at.Time, now) }
	var parts []string
	if c := Condition(status, kind); c.Reason != "" && c.Status != metav1.ConditionTrue {
		parts = append(parts, bad.Render(fmt.Sprintf("%s (%s)", line(c.Message), line(c.Reason))))
	}
	if b != nil && b.Time != nil && b.SnapshotTime != nil {
		parts = append(parts, fmt.Sprintf("up to revision %d, written %s; last snapshot %s", b.Revision, ago(b.Time), ago(b.SnapshotTime)))
		if b.UnstoredRevisions > 0 {
			parts = append(parts, bad.Render(fmt.Sprintf("%d revisions and %ds are not stored yet", b.UnstoredRevisions, b.UnstoredSeconds)))
		}
		if b.Locked {
			parts = append(parts, "the store keeps what has expired")
		}
		switch verified := Condition(status, v1alpha1.ConditionBackupVerified); {
		case b.VerifiedTime == nil:
			parts = append(parts, "never verified")
		case verified.Status == metav1.ConditionTrue:
			parts = append(parts, "verified "+ago(b.VerifiedTime))
		default:
			parts = append(parts, bad.Render("verification failed "+ago(b.VerifiedTime)+": "+line(verified.Message)))
		}
		if !b.HasCredentials {
			parts = append(parts, "the clients' CA and passwords are not in it: set backup.recipients, or keep the Secret NAME-ca or pki/ elsewhere")
		}
		if b.Gap != "" {
			parts = append(parts, line(b.Gap))
		}
	}
	return strings.Join(parts, "; ")
}

func restoreLine(status v1alpha1.EtcdClusterStatus) string {
	switch r := status.Restore; {
	case status.PendingRestore != "":
		return wary.Render(line(status.PendingRestore) + " is pending, and will replace the data; `quorate restore --cancel` calls it off")
	case r == nil:
		return ""
	case r.Refused:
		return wary.Render(line(fmt.Sprintf("%s was refused: %s", r.ID, r.Message)))
	default:
		return line(r.Message)
	}
}

func setAsideLine(members []v1alpha1.MemberStatus) string {
	var bytes int64
	for _, m := range members {
		bytes += m.SetAsideBytes
	}
	if bytes == 0 {
		return ""
	}
	return Bytes(bytes) + " of old data; `quorate member set-aside` lists it"
}

// SetAsides is the result of `member set-aside`.
func SetAsides(sources []plan.Source) string {
	if len(sources) == 0 {
		return "No member that answers has data set aside.\n"
	}
	var rows [][]string
	for _, source := range sources {
		rows = append(rows, []string{line(source.String()), fmt.Sprint(source.Revision), Bytes(source.Bytes)})
	}
	return Table([]string{"NAME", "REVISION", "SIZE"}, rows) + "\n`quorate recover --from-disk NAME` recovers from one, and `quorate member set-aside --delete NAME` deletes it.\n"
}

// tree is empty where a store has only one history.
func tree(branches []member.Branch) string {
	if len(branches) < 2 {
		return ""
	}
	var rows [][]string
	var add func(parent, indent string)
	add = func(parent, indent string) {
		for _, b := range branches {
			if b.Parent != parent || b.History == parent {
				continue
			}
			row := []string{indent + line(b.History), line(string(b.Descent)), "", "", ""}
			if b.Left > 0 {
				row[1] += fmt.Sprint(" from revision ", b.Left)
			}
			if b.Last.Revision > 0 {
				row[2], row[3] = fmt.Sprint(b.Last.Revision), b.Last.Time.UTC().Format(time.RFC3339)
			}
			if b.Current {
				row[4] = good.Render("current")
			} else if b.Released {
				row[4] = "released"
			}
			rows = append(rows, row)
			add(b.History, strings.Repeat("  ", len([]rune(indent))/2)+"└ ")
		}
	}
	add("", "")
	return Table([]string{"HISTORY", "ORIGIN", "LAST-REVISION", "LAST-CHANGE", "STATE"}, rows) + "\nTo restore from another than the current one, add its name to the store's URL in --from.\n\n"
}

const milliseconds = "2006-01-02T15:04:05.000Z07:00"

func point(p member.Point) string {
	if p.Time.IsZero() {
		return fmt.Sprintf("revision %d", p.Revision)
	}
	return fmt.Sprintf("revision %d (%s)", p.Revision, p.Time.UTC().Format(milliseconds))
}

// withNotes is some lines and then the result's notes, all safe for a terminal.
func withNotes(result member.TaskResult, lines ...string) string {
	for _, note := range result.Notes {
		lines = append(lines, "Note: "+line(note)+".")
	}
	return Plain(strings.Join(lines, "\n")) + "\n"
}

// Snapshot is the result of `backup now`.
func Snapshot(result member.TaskResult) string {
	return withNotes(result, fmt.Sprintf("Saved %s as %s, %s.", point(result.Point), result.Source, Bytes(result.Bytes)))
}

// Ranges is the result of `backup list`.
func Ranges(result member.TaskResult) string {
	if len(result.Ranges) == 0 && len(result.Branches) > 1 {
		return tree(result.Branches) + withNotes(result, "None of the histories in "+result.Source+" is the current one.")
	} else if len(result.Ranges) == 0 {
		return withNotes(result, result.Source+" holds nothing to restore.")
	}
	var rows [][]string
	for _, r := range result.Ranges {
		rows = append(rows, []string{
			fmt.Sprint(r.Epoch), fmt.Sprint(r.From.Revision), fmt.Sprint(r.To.Revision),
			r.From.Time.UTC().Format(milliseconds), r.To.Time.UTC().Format(milliseconds), fmt.Sprint(r.Snapshots), Bytes(r.Bytes),
		})
	}
	table := Table([]string{"EPOCH", "FIRST-REVISION", "LAST-REVISION", "FROM", "TO", "SNAPSHOTS", "SIZE"}, rows)
	return tree(result.Branches) + table + withNotes(result, "", "Any revision in a range can be restored from "+result.Source+".")
}

// Verified is the result of `backup verify`.
func Verified(result member.TaskResult) string {
	compared := "No hash was recorded on the way to this point, so only checksums and key versions were compared."
	if result.HashedLive {
		compared = fmt.Sprintf("At revision %d, the keys have the hash that the live cluster recorded.", result.Hashed)
	} else if result.Hashed != 0 {
		compared = fmt.Sprintf("At revision %d, the keys have the hash that was stored with the backups. No live cluster was asked.", result.Hashed)
	}
	return withNotes(result, fmt.Sprintf("Verified: restored %s, with %s, into scratch space.", point(result.Point), Count(result.Keys, "key")), compared)
}

// Exported is the result of `backup export`.
func Exported(result member.TaskResult, path string) string {
	return withNotes(result, fmt.Sprintf("Wrote %s, with %s, to %s, %s.", point(result.Point), Count(result.Keys, "key"), path, Bytes(result.Bytes)),
		"Give `etcdutl snapshot restore` --bump-revision 1000000000 --mark-compacted, so that the revision does not go backwards.")
}

// Rehearsal is the dry run of a restore or a recovery.
func Rehearsal(name string, seen plan.Observation, task member.Task, result member.TaskResult) string {
	verb, table := "restore", ""
	loss := "The cluster is at that revision too, so no key would change, unless more is written meanwhile."
	if result.Foreign {
		loss = "That is not this cluster's present history, so all that it holds now would be replaced."
	} else if task.Floor > result.Point.Revision {
		loss = fmt.Sprintf("The cluster is at revision %d. Every change after revision %d would be lost.", task.Floor, result.Point.Revision)
	} else if task.Floor < result.Point.Revision {
		loss = "All that the cluster holds now would be replaced."
	}
	if task.Restore.Recover {
		verb = "recover"
		table, loss = survivors(seen, task, result)
	}
	return table + withNotes(result,
		fmt.Sprintf("This would bring back %s, with %s, from %s.", point(result.Point), Count(result.Keys, "key"), result.Source), loss,
		fmt.Sprintf("Epoch %d would begin at revision %d, so watchers must list again. The old data would be set aside.", result.Epoch.Number, result.FirstRevision),
	) + fmt.Sprintf("\nNothing was changed. To %s, use --confirm %s in place of --dry-run.\n", verb, line(name))
}

func survivors(seen plan.Observation, task member.Task, result member.TaskResult) (table, loss string) {
	var rows [][]string
	var unseen []string
	row := func(source, state string, revision int64) {
		if revision == result.Point.Revision {
			state += ", " + good.Render("newest")
		}
		rows = append(rows, []string{source, fmt.Sprint(revision), state})
	}
	for _, seat := range plan.NewView(seen).Seats {
		name, why := line(string(seat.Name)), "its data is damaged, or another cluster's"
		switch {
		case seat.Fit():
			row(name, string(seat.State()), seat.Report.DataRevision)
			continue
		case seat.Report == nil:
			why = "its agent does not answer"
		case !seat.Report.HasData:
			why = "its disk is empty"
		}
		rows, unseen = append(rows, []string{name, "", why}), append(unseen, name)
	}
	for _, source := range plan.NewView(seen).Sources() {
		if home, _ := seen.Home(source.Member); source.Name != member.OwnData {
			rows = append(rows, []string{line(source.String()), fmt.Sprint(source.Revision), "set aside"})
		} else if i := slices.Index(unseen, line(string(home.Name))); i >= 0 {
			rows[slices.IndexFunc(rows, func(row []string) bool { return row[0] == unseen[i] })][1] = fmt.Sprint(source.Revision)
		}
	}
	if n := len(result.Ranges); n > 0 {
		last := result.Ranges[n-1].To
		row("backup", "written "+last.Time.UTC().Format(time.RFC3339), last.Revision)
	} else if task.Restore.From.URL == "" {
		rows = append(rows, []string{"backup", "", "backups are off"})
	} else {
		rows = append(rows, []string{"backup", "", "nothing could be read"})
	}
	loss = "Every member's disk was compared, so no acknowledged write should be lost."
	if task.Restore.Disk != "" {
		loss = fmt.Sprintf("Every write that %s lacks would be lost, even if it was acknowledged.", line(task.Restore.Disk))
	} else if len(unseen) > 0 {
		loss = fmt.Sprintf("Any write after revision %d that only %s had may be lost, even if it was acknowledged.", result.Point.Revision, strings.Join(unseen, " or "))
	}
	return Table([]string{"SOURCE", "REVISION", "STATE"}, rows) + "\n", loss
}
