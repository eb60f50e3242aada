package plan_test

import (
	"slices"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Two coordinators with different specs each record, order and record again, in every interleaving.
func TestRecordNeverClaimsUsersThatEtcdLacks(t *testing.T) {
	steps := [2]plan.SetUsers{{Auth: member.Auth{Users: []member.User{{Name: "app"}}}}, {Auth: member.Auth{Enabled: true}}}
	var explore func(record *plan.ClusterRecord, etcd member.Auth, done [2]int, order []int)
	explore = func(record *plan.ClusterRecord, etcd member.Auth, done [2]int, order []int) {
		claims := slices.ContainsFunc(steps[:], func(s plan.SetUsers) bool { return s.Auth.Digest() == record.Progress.Users })
		if done == [2]int{3, 3} && (claims && record.Progress.Users != etcd.Digest() || etcd.Enabled && !record.Progress.AuthOn) {
			t.Errorf("after %v the record is %+v, and etcd has %+v", order, record.Progress, etcd)
		}
		for i, step := range steps {
			next, turns := done, append(slices.Clone(order), i)
			switch next[i]++; done[i] {
			case 0:
				explore(edited(record, step.Begun), etcd, next, turns)
			case 1:
				explore(record, step.Auth, next, turns)
			case 2:
				explore(edited(record, func(r *plan.Roster) { step.Ended(r, true) }), etcd, next, turns)
			}
		}
	}
	explore(&plan.ClusterRecord{}, member.Auth{}, [2]int{}, nil)
}
