//go:build compat && long

package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/test/local"
)

func TestEachCommandLineDrivesTheOtherAgents(t *testing.T) {
	t.Parallel()
	for commandLine, agents := range map[age]age{old: today, today: old} {
		t.Run(fmt.Sprintf("%s command line, %s agents", commandLine, agents), func(t *testing.T) {
			t.Parallel()
			spec, _ := usersAndBackups(t)
			m := upMixed(t, agents, spec).use(commandLine)
			keysKept, usersKept, traffic := m.Seed(), m.rememberUsers(), m.Load()
			for _, verb := range []string{
				"status", "env", "pause", "resume", "member drain main-1", "member resume main-1", "certs status",
				"certs rotate --wait", "backup now", "backup list", "backup verify", "defrag", "drill",
			} {
				m.Run(strings.Fields(verb)...)
			}
			m.Run("report", "--output", filepath.Join(t.TempDir(), "report.tar.gz"))
			local.Says(t, m.Run("plan", "-f", m.File(spec+"\netcd: {flags: {snapshot-count: 5001}}")), "restart")
			traffic.MustBeClean()

			m.Run("restore", "--revision", fmt.Sprint(m.backedUp("/last")), "--confirm", "main")
			if s := m.AwaitHealthy(); s.Epoch != 1 {
				t.Errorf("after a restore, the epoch is %d", s.Epoch)
			}
			m.mustRun(agents, everyone...)
			keysKept()
			usersKept()
		})
	}
}

func TestAnAgentOfEitherAgeAdmitsOneOfTheOther(t *testing.T) {
	t.Parallel()
	for founder, newcomer := range map[age]age{old: today, today: old} {
		t.Run(fmt.Sprintf("%s founders, %s newcomer", founder, newcomer), func(t *testing.T) {
			t.Parallel()
			m := upMixed(t, founder, "replicas: 3")
			kept, traffic := m.Seed(), m.Load()
			m.install(newcomer, "main-3")
			m.Run("member", "replace", m.Status().Followers()[0].Name, "--wait")
			m.Await("main-3 votes", func(s local.Status) bool { return s.Healthy() && s.Member("main-3").State == "Serving" })
			m.mustRun(newcomer, "main-3")
			traffic.MustBeClean()
			kept()
		})
	}
}
