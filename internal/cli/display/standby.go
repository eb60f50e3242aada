package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func since(then, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(then))) + " ago" }

func standbyFields(status v1alpha1.EtcdClusterStatus, now time.Time, field func(name, value string)) {
	s := status.Standby
	if heard := Condition(status, v1alpha1.ConditionPrimaryHeard); heard.Status == metav1.ConditionTrue {
		field("Primary", fmt.Sprintf("%s, in epoch %d", strings.ToLower(line(s.Primary)), s.Epoch))
	} else {
		field("Primary", wary.Render(line(heard.Message)))
	}
	if s.Copies > 0 {
		proof := "never compared with a hash of the primary's"
		if s.ProvenTime != nil {
			proof = fmt.Sprintf("had the primary's hash at revision %d, %s", s.ProvenRevision, since(s.ProvenTime.Time, now))
		}
		field("Copy", fmt.Sprintf("on %s, at revision %d; %s and %ds behind; %s", Count(s.Copies, "member"), s.Revision, Count(int(s.LagRevisions), "revision"), s.LagSeconds, proof))
	}
	if promotable := Condition(status, v1alpha1.ConditionPromotable); promotable.Status != metav1.ConditionTrue {
		field("Not ready", wary.Render(line(promotable.Message)))
	}
	if s.Unread != "" && s.Primary != string(member.PulseUnknown) {
		field("Store", wary.Render(line(s.Unread)))
	}
	if handover, whole := member.DemotionToken(s.Token).Handover(); whole && handover.Epoch >= s.Epoch {
		field("Token", line(s.Token))
	}
}

func switchoverLine(status v1alpha1.EtcdClusterStatus) string {
	switch r := status.Switchover; {
	case status.PendingSwitchover != "":
		return wary.Render(line(status.PendingSwitchover) + " is pending")
	case r == nil:
		return ""
	case r.Refused:
		return wary.Render(line(fmt.Sprintf("%s was refused, and only a new id is tried again: %s", r.ID, r.Message)))
	default:
		return line(r.Message)
	}
}

// Demoted is the result of `demote`.
func Demoted(c *v1alpha1.EtcdCluster) string {
	text := fmt.Sprintf("%s is a standby: %s.\n", line(c.Name), line(c.Status.Switchover.Message))
	if token := line(c.Status.Standby.Token); token != "" {
		text += fmt.Sprintf("No site serves now. At the other, run:\n\n  quorate promote --token %s\n\nTo serve from here again instead, run `quorate demote --cancel`.\n", token)
	}
	return text
}

// Failover is the dry run of a promotion with no token.
func Failover(name string, view plan.View, r *member.StandbyReport, to member.Point, now time.Time) string {
	var rows [][]string
	for _, seat := range view.Seats {
		row := []string{line(string(seat.Name)), "", line(cmp.Or(seat.Detail(), string(seat.State())))}
		if seat.Report != nil && seat.Report.Standby != nil && seat.Report.Standby.HasCopy {
			row[1] = fmt.Sprint(seat.Report.Standby.Copy.Revision)
		}
		rows = append(rows, row)
	}
	from, lost := point(r.Latest), fmt.Sprint("revision ", r.Latest.Revision)
	if to.Revision != 0 {
		from, lost = point(to), point(to)
	} else if !to.Time.IsZero() {
		from, lost = "the last write of the log that was made by "+to.Time.Format(time.RFC3339), "that"
	}
	lines := []string{
		fmt.Sprintf("This would end epoch %d, and serve from %s.", r.Epoch, from),
		fmt.Sprintf("Any write after %s may be lost, even if it was acknowledged. The revision would jump, so watchers must list again.", lost),
	}
	switch r.Pulse {
	case member.PulseActive, member.PulseIdle:
		lines = append(lines, fmt.Sprintf("The primary wrote to a store %s, and may be alive. If it is, `quorate demote` there loses nothing.", since(r.HeardAt, now)))
	case member.PulseDemoted:
		lines = append(lines, "The primary has been demoted. Its status has a token, with which no lease or watch is lost, if the store that it named can be reached.")
	case member.PulseSilent:
		lines = append(lines, fmt.Sprintf("The primary last wrote to a store %s.", since(r.HeardAt, now)))
	case member.PulseUnknown:
	}
	var notes []string
	if r.Unread != "" {
		notes = append(notes, "a store that may have later writes cannot be read, and the primary cannot be fenced there yet: "+r.Unread)
	}
	if r.Problem.Reason != "" && r.Problem.Message != r.Unread {
		notes = append(notes, r.Problem.Message)
	} else if !r.HasCredentials && r.Pulse != member.PulseUnknown {
		notes = append(notes, "the backups do not hold the clients' CA and passwords, so every client would need new ones, and the primary could not be fenced")
	}
	return Table([]string{"MEMBER", "REVISION", "STATE"}, rows) + "\n" + withNotes(member.TaskResult{Notes: notes}, lines...) +
		fmt.Sprintf("\nNothing was changed. To fail over, use --confirm %s in place of --dry-run.\n", line(name))
}
