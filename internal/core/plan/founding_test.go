package plan_test

import (
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func TestALateFoundingThatNamesARetiredHomeIsDropped(t *testing.T) {
	step := plan.RecordFounding{Founding: plan.ClusterRecord{Founders: []plan.Founder{{Name: "main-0"}, {Name: "main-1"}}}}
	for retired, recorded := range map[member.Name]bool{"main-1": false, "main-2": true} {
		roster := plan.Roster{Homes: []plan.Entry{{Name: "main-0"}, {Name: "main-1"}, {Name: "main-2"}}}
		plan.Retire{Name: retired}.Edit(&roster)
		if step.Edit(&roster); (roster.Founding != nil) != recorded {
			t.Errorf("with %s retired, the record is %+v", retired, roster.Founding)
		}
	}
}

func edited(record *plan.ClusterRecord, edit func(*plan.Roster)) *plan.ClusterRecord {
	roster := plan.Roster{Founding: record}
	edit(&roster)
	return roster.Founding
}
