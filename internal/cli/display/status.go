package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Condition returns a condition, or an Unknown one if the status has none.
func Condition(status v1alpha1.EtcdClusterStatus, kind string) metav1.Condition {
	if c := meta.FindStatusCondition(status.Conditions, kind); c != nil {
		return *c
	}
	return metav1.Condition{Type: kind, Status: metav1.ConditionUnknown, Message: "nothing is known yet"}
}

// Status is a summary, a table of the members grouped by zone, and what is the matter with any of them.
func Status(cluster *v1alpha1.EtcdCluster, now time.Time) string {
	status := cluster.Status
	var text strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%s %s\n", faint.Render(fmt.Sprintf("%-9s", name)), value)
		}
	}
	fmt.Fprintf(&text, "%s is %s: %s\n", strong.Render(line(cluster.Name)), verdict(status), line(Condition(status, v1alpha1.ConditionQuorate).Message))
	field(activity(status))
	if status.Standby != nil {
		standbyFields(status, now, field)
	} else if summary.HealthOf(status) != summary.Unavailable {
		field("Survives", survives(status))
		if zones := Condition(status, v1alpha1.ConditionZoneResilient); zones.Status != metav1.ConditionUnknown {
			field("Zones", line(zones.Message))
		}
	}
	for _, upkeep := range [][2]string{
		{"Speed", v1alpha1.ConditionResponsive}, {"Links", v1alpha1.ConditionConnected}, {"Space", v1alpha1.ConditionSpaceAvailable}, {"Certs", v1alpha1.ConditionCertificatesCurrent},
	} {
		if c := Condition(status, upkeep[1]); c.Status == metav1.ConditionFalse {
			field(upkeep[0], wary.Render(line(c.Message)))
		}
	}
	field("Backup", backupLine(status, v1alpha1.ConditionBackedUp, status.Backup, now))
	field("Second", backupLine(status, v1alpha1.ConditionSecondBackedUp, status.SecondBackup, now))
	if fork := Condition(status, v1alpha1.ConditionForked); fork.Status == metav1.ConditionTrue {
		field("Fork", wary.Render(line(fork.Message)))
	}
	field("Restore", restoreLine(status))
	field("Switch", switchoverLine(status))
	field("Kept", setAsideLine(status.Members))
	field("Cluster", line(status.ClusterID))
	for _, warning := range status.Warnings {
		field("Warning", wary.Render(line(warning.Message)))
	}
	if len(status.Members) > 0 {
		text.WriteString("\n" + memberTable(status.Members, now) + notes(status.Members))
	}
	return text.String()
}

// Warnings has a line for each thing in a spec that is legal and unwise.
func Warnings(cluster *v1alpha1.EtcdCluster) (text string) {
	for _, warning := range cluster.Spec.Warnings() {
		text += wary.Render("Warning: "+line(warning.Message)) + "\n"
	}
	return text
}

func survives(status v1alpha1.EtcdClusterStatus) string {
	members := "the loss of " + Count(status.FaultTolerance, "member")
	switch {
	case status.FaultTolerance == 0:
		return wary.Render("no further loss of a member")
	case status.NodeTolerance == 0:
		return members + ", but not of a machine that members share"
	}
	return members + " or " + Count(status.NodeTolerance, "machine")
}

func verdict(status v1alpha1.EtcdClusterStatus) string {
	switch quorate := Condition(status, v1alpha1.ConditionQuorate); {
	case quorate.Reason == string(plan.ReasonStandby) && summary.HealthOf(status) == summary.Healthy:
		return good.Render("a standby")
	case quorate.Reason == string(plan.ReasonStandby):
		return wary.Render("a standby")
	case summary.HealthOf(status) == summary.Healthy:
		return good.Render("healthy")
	case quorate.Status == metav1.ConditionTrue && summary.AllHealthy(status) && !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return wary.Render("changing")
	case quorate.Status == metav1.ConditionTrue:
		return wary.Render("degraded")
	case unkept(status):
		return wary.Render("unknown")
	case quorate.Status == metav1.ConditionUnknown:
		return bad.Render("unreachable")
	case Condition(status, v1alpha1.ConditionReady).Reason == string(plan.ReasonFenced):
		return bad.Render("fenced")
	case quorate.Reason == string(plan.ReasonScaledToZero):
		return wary.Render("stopped")
	case quorate.Reason == string(plan.ReasonFounding):
		return wary.Render("starting")
	}
	return bad.Render("without quorum")
}

// activity is the step in progress, or what is waited for and why.
func activity(status v1alpha1.EtcdClusterStatus) (label, text string) {
	ready := Condition(status, v1alpha1.ConditionReady)
	text = fmt.Sprintf("%s (%s)", line(ready.Message), line(ready.Reason))
	switch {
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return "Stalled", bad.Render(text)
	case ready.Reason == string(plan.ReasonPaused):
		return "Paused", line(ready.Message)
	case ready.Status == metav1.ConditionTrue || ready.Reason == "":
		return "", ""
	}
	return "Now", text
}

func memberTable(members []v1alpha1.MemberStatus, now time.Time) string {
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(a, b v1alpha1.MemberStatus) int { return cmp.Compare(a.Zone, b.Zone) })
	header := []string{"ZONE", "MEMBER", "ROLE", "STATE", "UP-TO-DATE", "VERSION", "UPTIME", "ENDPOINT"}
	skip := 1
	var rows [][]string
	for _, m := range members {
		uptime, upToDate := "", "yes"
		if m.StartedAt != nil {
			uptime = duration.HumanDuration(max(0, now.Sub(m.StartedAt.Time)))
		}
		if !m.UpToDate {
			upToDate = wary.Render("no")
		}
		if m.Zone != "" {
			skip = 0
		}
		rows = append(rows, []string{line(m.Zone), line(m.Name), line(string(m.Role)), state(member.State(m.State)) + slowMark(m.Slow != nil), upToDate, line(m.Version), uptime, line(m.ClientURL)})
	}
	for i := range rows {
		rows[i] = rows[i][skip:]
	}
	return Table(header[skip:], rows)
}

func state(s member.State) string {
	switch s { //nolint:exhaustive // All others are on their way somewhere.
	case member.Serving, member.Standby:
		return good.Render(string(s))
	case member.Failed, member.Isolated, member.Unreachable:
		return bad.Render(string(s))
	}
	return wary.Render(line(string(s)))
}

func slowMark(slow bool) string {
	if slow {
		return wary.Render(",slow")
	}
	return ""
}

func notes(members []v1alpha1.MemberStatus) string {
	var text strings.Builder
	var alarms []string
	for _, m := range members {
		if m.Detail != "" {
			fmt.Fprintf(&text, "%s: %s\n", line(m.Name), line(m.Detail))
		}
		alarms = append(alarms, m.Alarms...)
	}
	if slices.Sort(alarms); len(alarms) > 0 {
		text.WriteString(bad.Render("etcd has raised alarms: "+line(strings.Join(slices.Compact(alarms), ", "))) + "\n")
	}
	if text.Len() == 0 {
		return ""
	}
	return "\n" + text.String()
}
