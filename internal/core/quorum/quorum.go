package quorum

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Of returns how many of the given number of voters make a quorum.
func Of(voters int) int { return voters/2 + 1 }

// Tally is a cluster's voters, and whether each is healthy.
type Tally map[member.ID]bool

// Count tallies the voters of a member list. A voter with no report counts as down.
func Count(members member.Peers, reports []*member.Report) Tally {
	tally := Tally{}
	for _, id := range members.Voters() {
		tally[id] = slices.ContainsFunc(reports, func(r *member.Report) bool { return r.Healthy() && r.ID == id })
	}
	return tally
}

// Healthy counts the healthy voters.
func (t Tally) Healthy() int {
	healthy := 0
	for _, ok := range t {
		if ok {
			healthy++
		}
	}
	return healthy
}

// Spare is how many more voters may fail. It is negative where there is no quorum.
func (t Tally) Spare() int { return t.Healthy() - Of(len(t)) }

func (t Tally) healthyWithout(id member.ID) int {
	if t[id] {
		return t.Healthy() - 1
	}
	return t.Healthy()
}

// CheckStop says why the member must not stop now. One or two voters cannot keep a quorum through
// a restart, and so may pause.
func (t Tally) CheckStop(id member.ID) error {
	if len(t) <= 2 {
		return nil
	}
	return need(t.healthyWithout(id), len(t))
}

// CheckRemove says why the member must not be removed now: the old and the new voters both need a quorum.
func (t Tally) CheckRemove(id member.ID) error {
	if err := need(t.Healthy(), len(t)); err != nil {
		return err
	}
	if _, votes := t[id]; !votes {
		return nil
	}
	return need(t.healthyWithout(id), len(t)-1)
}

// CheckAdd says why etcd would refuse a learner now. It counts the newcomer as a voter that is down.
func (t Tally) CheckAdd() error {
	if len(t) == 1 {
		return need(t.Healthy(), 1)
	}
	return need(t.Healthy(), len(t)+1)
}

// CheckPromote says why a caught-up learner must not be promoted now.
func (t Tally) CheckPromote() error {
	if err := need(t.Healthy(), len(t)); err != nil {
		return err
	}
	return need(t.Healthy()+1, len(t)+1)
}

func need(healthy, voters int) error {
	if healthy >= Of(voters) {
		return nil
	}
	return fmt.Errorf("that leaves %d of %d voters healthy, and a quorum is %d", healthy, voters, Of(voters))
}
