package lifecycle

import (
	"testing"

	"quorate.dev/quorate/internal/core/member"
)

func TestElect(t *testing.T) {
	report := func(id member.ID, state member.State, writes bool) *member.Report {
		r := &member.Report{Name: member.NameFor("m", int(id)), State: state, Raft: member.Raft{ID: id, Leader: 1}}
		if r.BacksUp = true; writes {
			r.Backup = &member.BackupReport{}
		}
		return r
	}
	leader, off := report(1, member.Serving, true), report(2, member.Serving, false)
	off.BacksUp = false
	for want, reports := range map[member.Name][][]*member.Report{
		"m-1": {{leader, nil, off, report(3, member.CatchingUp, false)}},
		"m-2": {
			{leader, report(3, member.Serving, false), report(2, member.Serving, false)},
			{report(2, member.Serving, false), report(3, member.Draining, true)},
			{report(2, member.Serving, true), report(3, member.Serving, true)},
		},
		"m-3": {{report(2, member.Serving, false), report(3, member.Serving, true)}, {report(2, member.Serving, false), report(3, member.Isolated, true)}},
		"":    {{report(2, member.Isolated, false)}},
	} {
		for i, seen := range reports {
			if got := elect(seen); got != want {
				t.Errorf("case %d of %q: got %q", i, want, got)
			}
		}
	}
}
