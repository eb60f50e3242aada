package coordinate

import (
	"errors"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// laterOrder is an order as a later release has it.
type laterOrder struct {
	member.AuthOrder
	Key string `json:"key,omitempty" needs:"Exact"`
}

func TestAnOrderWaitsUntilEveryAgentKnowsItsFields(t *testing.T) {
	current, first := &member.Report{Capabilities: member.Capabilities}, &member.Report{}
	for name, c := range map[string]struct {
		reports          []*member.Report
		order            laterOrder
		outdated, silent string
	}{
		"all have it":           {reports: []*member.Report{current, current, current}, order: laterOrder{Key: "k"}},
		"the field is not set":  {reports: []*member.Report{first, nil, first}},
		"the receiver lacks it": {reports: []*member.Report{first, current, current}, order: laterOrder{Key: "k"}, outdated: "on a."},
		"two others lack it":    {reports: []*member.Report{current, first, first}, order: laterOrder{Key: "k"}, outdated: "on b, c."},
		"one might lack it":     {reports: []*member.Report{current, current, nil}, order: laterOrder{Key: "k"}, silent: "from c;"},
	} {
		var seen Survey
		for i, name := range []member.Name{"a", "b", "c"} {
			seen.Observation.Homes = append(seen.Observation.Homes, plan.Home{Name: name, Report: c.reports[i]})
		}
		err := seen.Admit("a", c.order)
		blocker, blocked := errors.AsType[*plan.Blocker](err)
		if blocked != (c.outdated != "") || agentapi.IsRefusal(err) != (c.silent != "") ||
			blocked && blocker.Reason != plan.ReasonAgentsOutdated || err != nil && !strings.Contains(err.Error(), c.outdated+c.silent) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
