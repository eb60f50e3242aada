package summary

import (
	"strings"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func sitesStatus(survey coordinate.Survey, view plan.View) (status v1alpha1.SitesStatus) {
	record := survey.Observation.Founding
	if record == nil {
		return status
	}
	if request, pending := plan.PendingSwitchover(survey.Spec, survey.Observation); pending {
		status.PendingSwitchover = strings.TrimPrefix(request.Request, plan.SwitchoverMark)
	}
	if id, ours := strings.CutPrefix(record.Restores.Last.ID, plan.SwitchoverMark); ours {
		status.Switchover = &v1alpha1.RestoreStatus{ID: id, Refused: record.Restores.Last.Refused, Message: record.Restores.Last.Message}
	}
	if record.IsStandby() {
		status.Standby = standbyStatus(record, view)
	}
	return status
}

func standbyStatus(record *plan.ClusterRecord, view plan.View) *v1alpha1.StandbyStatus {
	status := &v1alpha1.StandbyStatus{Token: string(record.Site.Token), Primary: string(member.PulseUnknown), Epoch: record.Epoch.Number}
	for _, seat := range view.Followers() {
		if seat.Report.Standby.HasCopy {
			status.Copies++
		}
	}
	foremost, found := view.Foremost()
	if !found || foremost.Report.Standby.Pulse == "" {
		return status
	}
	r := foremost.Report.Standby
	revisions, behind := r.Lag(foremost.Report.CheckedAt)
	status.Epoch, status.Revision, status.LagRevisions, status.LagSeconds = r.Epoch, r.Copy.Revision, revisions, int64(behind.Seconds())
	status.Primary, status.Unread, status.ProvenRevision, status.ProvenTime = string(r.Pulse), r.Unread, r.Proven.Revision, timeUnlessZero(r.Proven.Time)
	if r.Pulse == member.PulseSilent || r.Pulse == member.PulseUnknown {
		status.HeardTime = timeUnlessZero(r.HeardAt)
	}
	return status
}
