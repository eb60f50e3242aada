// Package summary derives a cluster's status from one survey and one decision, for both platforms.
package summary

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/release"
)

// Status describes an outcome. A condition keeps its transition time while its status holds: from the
// document's last status on Kubernetes, and from the agents on hosts.
func Status(document *v1alpha1.EtcdCluster, outcome coordinate.Outcome, now time.Time) v1alpha1.EtcdClusterStatus {
	seen := outcome.Survey.Observation
	view := plan.NewView(seen)
	resilience := view.Resilience()
	status := v1alpha1.EtcdClusterStatus{
		ObservedGeneration: outcome.Survey.Generation,
		Replicas:           int32(len(view.Tally)),
		ReadyReplicas:      int32(view.Tally.Healthy()),
		FaultTolerance:     int32(resilience.Members),
		NodeTolerance:      int32(resilience.Nodes),
		Members:            []v1alpha1.MemberStatus{},
		Warnings:           append(document.Spec.Warnings(), findings(outcome.Survey, view)...),
		BackupsStatus:      backupsStatus(outcome.Survey, view),
		SitesStatus:        sitesStatus(outcome.Survey, view),
	}
	// Members that have yet to be restarted hold a part of the spec back. A stall says so already.
	if outdated := outcome.Survey.Outdated("the spec", outcome.Survey.Needs()); outdated != nil && outcome.Decision.Reason != outdated.Reason {
		status.Warnings = append(status.Warnings, v1alpha1.Warning{Reason: string(outdated.Reason), Message: outdated.Message})
	}
	notePlaintext(&status, outcome.Survey, view)
	previous := transitionsOf(document.Status)
	if previous == nil && conditions.Kept(seen) {
		previous = conditions.Remembered(seen)
	}
	setConditions(&status, conditions.Of(outcome, now), previous, now)
	if seen.Founding != nil {
		status.ClusterID = seen.Founding.ClusterID.String()
	}
	if seen.Founding != nil && seen.Founding.Progress.Adopting {
		// One that does not answer may be a member.
		status.Adopting = slices.ContainsFunc(view.Seats, func(seat plan.Seat) bool { return seat.Member() || seat.Report == nil })
	}
	if view.Leader != nil {
		status.Leader = string(view.Leader.Name)
		status.ClusterID = view.Leader.Report.ClusterID.String()
	}
	for _, zone := range resilience.FatalZones {
		status.FatalZones = append(status.FatalZones, string(zone))
	}
	for _, seat := range view.Old {
		if seat.Healthy() && seat.Report.Leads() && status.Leader == "" {
			status.Leader = string(seat.Name)
		}
	}
	for i, seat := range slices.Concat(view.Seats, view.Old) {
		entry := memberStatus(seat, outcome.Survey.Template.OnlyTLS())
		entry.Unreached = unreachedBy(seat.Report, view.Members)
		if i >= len(view.Seats) {
			entry.Node, entry.ClientURL, entry.ProbeURL, entry.StartedAt, entry.UpToDate = "", "", "", nil, false
		}
		if entry.Name == status.Leader {
			entry.Role = v1alpha1.RoleLeader
		}
		status.Version = older(status.Version, entry.Version)
		status.Members = append(status.Members, entry)
	}
	return status
}

func memberStatus(seat plan.Seat, clientTLS bool) v1alpha1.MemberStatus {
	entry := v1alpha1.MemberStatus{
		Name:      string(seat.Name),
		ID:        seat.Peer.ID.String(),
		Zone:      string(seat.Zone),
		Node:      seat.Node,
		State:     string(seat.State()),
		Detail:    seat.Detail(),
		UpToDate:  seat.Drift == plan.Current,
		ClientURL: seat.Address.ClientURL(clientTLS),
		ProbeURL:  seat.Address.ProbeURL(),
	}
	switch {
	case seat.Peer.Learner:
		entry.Role = v1alpha1.RoleLearner
	case seat.Member():
		entry.Role = v1alpha1.RoleFollower
	}
	if r := seat.Report; r != nil {
		entry.Version, entry.Alarms, entry.SetAsideBytes = r.Version, r.Alarms, r.SetAsideBytes
		entry.AgentPID, entry.EtcdPID, entry.DataDir = r.AgentPID, r.EtcdPID, r.DataDir
		if slow := r.Slow; r.IsSlow() {
			entry.Slow = &v1alpha1.Slowness{
				Cause: string(slow.Cause), Since: metav1.NewTime(slow.Since.Truncate(time.Second)), Shed: r.Shed,
				Own: metav1.Duration{Duration: member.Rounded(slow.Own)}, Others: metav1.Duration{Duration: member.Rounded(slow.Others)},
			}
		}
		if r.Running {
			entry.StartedAt = &metav1.MicroTime{Time: r.StartedAt.Truncate(time.Microsecond)}
		}
	}
	return entry
}

func unreachedBy(r *member.Report, members member.Peers) (names []string) {
	for _, peer := range members {
		if r != nil && peer.Name != "" && slices.Contains(r.Unreached, peer.ID) {
			names = append(names, string(peer.Name))
		}
	}
	slices.Sort(names)
	return names
}

func older(a, b string) string {
	versionA, errA := release.ParseVersion(a)
	versionB, errB := release.ParseVersion(b)
	if errA != nil || errB == nil && versionB.Before(versionA) {
		return b
	}
	return a
}
