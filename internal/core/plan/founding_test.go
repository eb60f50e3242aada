package plan_test

import (
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func TestALateFoundingThatNamesARetiredHomeIsDropped(t *testing.T) {
	step := plan.RecordFounding{Founding: plan.ClusterRecord{Founders: []plan.Founder{{Name: "main-0"}, {Name: "main-1"}}}}
	for retired, recorded := range map[member.Name]bool{"main-1": false, "main-2": true} {
		if got := step.RecordIn(nil, "token", func(name member.Name) bool { return name != retired }); (got != nil) != recorded {
			t.Errorf("with %s retired, the record is %+v", retired, got)
		}
	}
}
