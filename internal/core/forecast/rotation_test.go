package forecast_test

import (
	"testing"

	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// A restart would never clear the mark, and the forecast would not end.
func TestOnlyARunningEtcdHasOldCAsLoaded(t *testing.T) {
	seen := plan.Observation{Homes: []plan.Home{
		{Name: "a", Report: &member.Report{Process: member.Process{Running: true}}},
		{Name: "b", Report: &member.Report{State: member.Waiting}},
	}}
	seen.Rotation.Phase = member.Reissuing
	after := forecast.Apply(seen, plan.AdvanceRotation{})
	if running, waiting := after.Homes[0].Report.Certificates, after.Homes[1].Report.Certificates; !running.Unloaded || waiting.Unloaded {
		t.Errorf("running: %+v; waiting: %+v", running, waiting)
	}
}
