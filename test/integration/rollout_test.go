package integration

import (
	"slices"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

// restartOrder lists the members by when their etcd started, and fails if any was not restarted.
func restartOrder(t *testing.T, before, after local.Status) []string {
	t.Helper()
	members := slices.Clone(after.Members)
	if slices.ContainsFunc(members, func(m v1alpha1.MemberStatus) bool { return m.StartedAt == nil }) {
		t.Fatalf("a member does not run: %+v", members)
	}
	slices.SortFunc(members, func(a, b v1alpha1.MemberStatus) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	var names []string
	for _, m := range members {
		if names = append(names, m.Name); m.EtcdPID == before.Member(m.Name).EtcdPID {
			t.Errorf("%s was not restarted", m.Name)
		}
	}
	return names
}

func untouched(t *testing.T, before, after local.Status, but ...string) {
	t.Helper()
	for _, m := range before.Members {
		if now := after.Member(m.Name); !slices.Contains(but, m.Name) && (now.EtcdPID != m.EtcdPID || now.State != string(member.Serving)) {
			t.Errorf("%s was disturbed: it is %s with process %d, and had %d", m.Name, now.State, now.EtcdPID, m.EtcdPID)
		}
	}
}

func term(t *testing.T, c *local.Cluster) uint64 {
	t.Helper()
	answer, err := c.Client().Get(c.Context(), "any")
	if err != nil {
		t.Fatal(err)
	}
	return answer.Header.RaftTerm
}

func TestRolloutFailsNoRequestAndTakesTheLeaderLast(t *testing.T) {
	t.Parallel()
	c := local.UpRaced(t, "")
	traffic := c.Load()
	for _, change := range []func(){
		func() { c.Run("restart", "--wait") },
		func() { c.Apply("etcd: {flags: {snapshot-count: 20000}}") },
	} {
		before, termBefore := c.Status(), term(t, c)
		change()
		if order := restartOrder(t, before, c.Status()); order[2] != before.Leader {
			t.Errorf("the order was %v, and %s led", order, before.Leader)
		}
		if elections := term(t, c) - termBefore; elections != 1 {
			t.Errorf("leadership moved %d times", elections)
		}
	}
	traffic.MustBeClean()
	for _, m := range c.Status().Members {
		local.Says(t, c.Log(m.Name), `"snapshot-count":20000`)
	}
	local.Says(t, c.Apply(`etcd: {flags: {"--snapshot-count": "20000"}}`), "unchanged")
}
