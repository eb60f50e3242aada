package lifecycle

import (
	"testing"

	"quorate.dev/quorate/internal/core/member"
)

func TestGateStaysOpenOnlyWhereNowhereIsBetter(t *testing.T) {
	self := &member.Report{
		State: member.Isolated,
		Raft:  member.Raft{Members: member.Peers{{ID: 1}, {ID: 2}, {ID: 3}}},
	}
	isolated, serving := &member.Report{State: member.Isolated}, &member.Report{State: member.Serving}
	for name, c := range map[string]struct {
		peers []*member.Report
		open  bool
	}{
		"cut off from every agent":   {nil, false},
		"the others have a leader":   {[]*member.Report{serving, serving}, false},
		"one other has a leader":     {[]*member.Report{isolated, serving}, false},
		"nobody has a leader":        {[]*member.Report{isolated, isolated}, true},
		"a majority has none either": {[]*member.Report{isolated}, true},
	} {
		if got := mostLackALeader(self, c.peers); got != c.open {
			t.Errorf("%s: open is %t", name, got)
		}
	}
}
