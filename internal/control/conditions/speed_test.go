package conditions

import (
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func TestALinkIsNamedThoughItsLossIsolatesAMember(t *testing.T) {
	var view plan.View
	for i, name := range []member.Name{"a", "b", "c"} {
		report := &member.Report{Name: name, State: member.Serving, Capabilities: []member.Capability{member.Paced}}
		report.ID = member.ID(i + 1)
		view.Seats = append(view.Seats, plan.Seat{Home: plan.Home{Name: name, Report: report}, Peer: member.Peer{ID: report.ID}})
	}
	view.Seats[2].Report.State, view.Seats[2].Report.LeaderFor = member.Isolated, time.Minute
	view.Seats[0].Report.Unreached = []member.ID{3}
	if says := connectedCondition(view).Message; !strings.HasPrefix(says, "a cannot reach c") {
		t.Errorf("with one link down: %s", says)
	}
	view.Seats[1].Report.Unreached = []member.ID{3}
	if says := connectedCondition(view).Message; strings.Contains(says, "cannot reach") {
		t.Errorf("where the member itself may be at fault: %s", says)
	}
}
