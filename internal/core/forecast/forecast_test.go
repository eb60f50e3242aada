package forecast_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

var threeZones = plan.Spec{Prefix: "main", Replicas: 3, Zones: []member.Zone{"a", "b", "c"}, Pinned: true}

func founded(want plan.Spec) plan.Observation {
	var seen plan.Observation
	for _, decision := range forecast.Forecast(want, seen).Steps {
		seen = forecast.Apply(seen, decision.Step)
	}
	return seen
}

func outdated() plan.Observation {
	seen := founded(threeZones)
	for i := range seen.Homes {
		seen.Homes[i].Drift = plan.NeedsRestart
	}
	return seen
}

func TestForecast(t *testing.T) {
	healthy := plan.Resilience{Members: 1, Nodes: 1, Zones: threeZones.Zones}
	for _, test := range []struct {
		name  string
		seen  func() plan.Observation
		lines []string
		after plan.Resilience
	}{
		{
			"no cluster yet",
			func() plan.Observation { return plan.Observation{} },
			[]string{"create main-0 in a, main-1 in b, main-2 in c", "record the founding", "start main-0, main-1, main-2", "record the cluster ID", "Settled"},
			healthy,
		},
		{
			"a sick outdated member recovers",
			func() plan.Observation {
				seen := outdated()
				seen.Homes[2].Report = nil
				return seen
			},
			[]string{"restart main-2", "restart main-1", "move the leader from main-0 to main-1", "restart main-0", "Settled"},
			healthy,
		},
		{
			"a sick member that no step touches stays sick",
			func() plan.Observation {
				seen := outdated()
				seen.Homes[2].Report, seen.Homes[2].Drift = nil, plan.Current
				return seen
			},
			[]string{"MemberDown"},
			plan.Resilience{Zones: threeZones.Zones, FatalZones: []member.Zone{"a", "b"}},
		},
		{
			"scaled to zero, with no agent to tell the member list",
			func() plan.Observation {
				seen := founded(threeZones)
				for i := range seen.Homes {
					seen.Homes[i].Report, seen.Homes[i].Parked = nil, true
				}
				return seen
			},
			[]string{"wake main-0, main-1, main-2", "Settled"},
			healthy,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			outlook := forecast.Forecast(threeZones, test.seen())
			var lines []string
			for _, decision := range outlook.Steps {
				lines = append(lines, decision.Step.String())
			}
			if diff := cmp.Diff(test.lines, append(lines, string(outlook.End.Reason))); diff != "" {
				t.Errorf("steps (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.after, outlook.After); diff != "" {
				t.Errorf("resilience (-want +got):\n%s", diff)
			}
		})
	}
}

func TestReplacingSevenMembersEndsAndLeavesTheObservationAlone(t *testing.T) {
	want := threeZones
	want.Replicas = 7
	seen := founded(want)
	for i := range seen.Homes {
		seen.Homes[i].Misfit, seen.Homes[i].Drift = "its storage class differs", plan.NeedsRestart
	}
	encode := func() string {
		encoded, err := json.Marshal(seen)
		if err != nil {
			t.Fatal(err)
		}
		return string(encoded)
	}
	before := encode()
	if outlook := forecast.Forecast(want, seen); outlook.End.Verdict != plan.Settled || outlook.After.Members != 3 {
		t.Errorf("after %d steps: %s, surviving %d failures", len(outlook.Steps), outlook.End, outlook.After.Members)
	}
	if diff := cmp.Diff(before, encode()); diff != "" {
		t.Errorf("the observation changed:\n%s", diff)
	}
}
