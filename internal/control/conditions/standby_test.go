package conditions

import (
	"strings"
	"testing"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func TestAStandbyIsNotPromotableOnceAnyMemberHasSeenANewerEtcd(t *testing.T) {
	var survey coordinate.Survey
	survey.Spec.Runs.Version = "3.5.36"
	for first := range 3 {
		var view plan.View
		for range 3 {
			report := &member.Report{}
			report.Standby = &member.StandbyReport{HasCopy: true, HasCredentials: true, Minor: 5}
			view.Seats = append(view.Seats, plan.Seat{Home: plan.Home{Report: report}})
		}
		view.Seats[first].Report.Standby.Minor = 6
		if says := standbyConditions(survey, view)[0].Message; !strings.Contains(says, "raise spec.version") {
			t.Errorf("member %d has seen it, and the condition says: %s", first, says)
		}
	}
}
