//go:build compat

package compat

import (
	"fmt"
	"testing"

	"quorate.dev/quorate/test/local"
)

// rollOut changes a flag with the command line of one age, and checks that every etcd was restarted for it.
func (m *mixed) rollOut(with age, spec string, snapshotCount int) {
	m.t.Helper()
	before := m.use(with).Status()
	m.Apply(fmt.Sprintf("%s\netcd: {flags: {snapshot-count: %d}}", spec, snapshotCount))
	for _, now := range m.Status().Members {
		if !now.UpToDate || now.EtcdPID == before.Member(now.Name).EtcdPID {
			m.t.Fatalf("the rollout passed over %s: %+v", now.Name, now)
		}
	}
}

// lead hands the leadership to a member. Its agent then coordinates the cluster.
func (m *mixed) lead(name string) {
	m.t.Helper()
	local.Eventually(m.t, name+" to lead", func() bool {
		s := m.AwaitHealthy()
		if s.Leader == name {
			return true
		}
		client := m.Client(s.Member(s.Leader).ClientURL)
		defer client.Close()
		var id uint64
		must(fmt.Sscanf(s.Member(name).ID, "%x", &id))
		_, _ = client.MoveLeader(m.Context(), id)
		return false
	})
}

func TestAnUpgradeOfTheAgentsFailsNoRequest(t *testing.T) {
	t.Parallel()
	const spec = "replicas: 3"
	m := upMixed(t, old, spec)
	kept := m.Seed()

	// A rollout takes the leader last, so the agent that leads at its start gives all its orders. Tests
	// move the leader between two loads, since a bare transfer drops the proposals that are under way.
	traffic := m.Load()
	m.switchTo(today, "main-0")
	traffic.MustBeClean()
	m.lead("main-1")
	traffic = m.Load()
	m.rollOut(today, spec, 5001)
	m.mustRun(old, "main-1", "main-2")
	traffic.MustBeClean()

	m.lead("main-0")
	traffic = m.Load()
	m.rollOut(old, spec, 5002)
	m.mustRun(today, "main-0")
	m.switchTo(today, "main-1", "main-2")
	traffic.MustBeClean()
	m.AwaitHealthy()
	kept()
}
