package conditions

import (
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func quorateCondition(survey coordinate.Survey, view plan.View) Condition {
	const kind = Quorate
	counts := fmt.Sprintf("%d of %d voters are healthy", view.Tally.Healthy(), len(view.Tally))
	all := func(is func(plan.Seat) bool) bool {
		return !slices.ContainsFunc(view.Seats, func(seat plan.Seat) bool { return !is(seat) })
	}
	switch founding := survey.Observation.Founding; {
	case view.Quorate():
		return condition(kind, true, "Quorate", counts)
	case survey.Spec.Replicas == 0 && all(func(seat plan.Seat) bool { return seat.Parked }):
		return condition(kind, false, plan.ReasonScaledToZero, "every member is stopped")
	case founding.IsStandby() && !all(func(seat plan.Seat) bool { return seat.Report == nil }):
		return condition(kind, false, plan.ReasonStandby, "it runs no etcd, and serves no client")
	case founding == nil || founding.ClusterID == 0 && !founding.IsStandby():
		return condition(kind, false, plan.ReasonFounding, "the cluster has not elected its first leader")
	case all(func(seat plan.Seat) bool { return seat.Report == nil }):
		return unknown(kind, ReasonUnobserved, "no member's agent answers")
	}
	return condition(kind, false, plan.ReasonNoQuorum, counts)
}

func zoneCondition(view plan.View, quorate Condition) Condition {
	const kind = ZoneResilient
	if quorate.Status != member.True {
		quorate.Type = kind
		return quorate
	}
	resilience := view.Resilience()
	reason, message := ZoneReport(resilience)
	result := condition(kind, len(resilience.FatalZones) == 0, reason, message)
	if resilience.Unzoned {
		result.Status = member.Unknown
	}
	return result
}

// ZoneReport says which zone losses the cluster survives, and what would help.
func ZoneReport(r plan.Resilience) (reason plan.Reason, message string) {
	switch {
	case r.Unzoned || len(r.Zones) == 0:
		return "ZonesUnknown", "the zones of the members are not known"
	case len(r.FatalZones) == 0:
		return "SurvivesAnyZone", "survives the loss of any one zone"
	case len(r.Zones) == 1:
		return "OneZone", fmt.Sprintf("every member is in zone %s, whose loss costs quorum; spread three or more members over three zones", r.Zones[0])
	case len(r.Zones) == 2:
		return "TwoZones", fmt.Sprintf("losing zone %s costs quorum, and with two zones one is always fatal; add a third zone, or run two clusters with opposite majorities", either(r.FatalZones))
	}
	return "ZoneAtRisk", fmt.Sprintf("losing zone %s costs quorum until every member is healthy and the zones are even", either(r.FatalZones))
}

func either(zones []member.Zone) string {
	names := make([]string, len(zones))
	for i, zone := range zones {
		names[i] = string(zone)
	}
	return strings.Join(names, " or ")
}
