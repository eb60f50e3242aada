package coordinate

import (
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/observe"
)

func TestAFreshCollectionForgetsAnAgentThatNoLongerAnswers(t *testing.T) {
	homes := []plan.Home{{Name: "m-0", Report: &member.Report{Name: "m-0", State: member.Serving}}}
	survey := Survey{Observation: plan.Observation{Homes: homes}}
	if survey.Collect(t.Context(), observe.Cached); homes[0].Report == nil {
		t.Error("one lost answer took a cached report away")
	}
	if survey.Collect(t.Context(), observe.Fresh); homes[0].Report != nil {
		t.Errorf("this passes for fresh: %+v", homes[0].Report)
	}
}
