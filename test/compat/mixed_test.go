//go:build compat

package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"quorate.dev/quorate/test/compat/baseline"
	"quorate.dev/quorate/test/local"
)

// age says which programs: those of the baseline commit, today's, or today's with the fields in testdata/later.
type age string

const (
	old   age = "old"
	today age = "new"
	later age = "later"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// quorate returns the command line of that age. Its quorate-agent is beside it.
func (a age) quorate(t testing.TB) string {
	t.Helper()
	if a == old {
		return baseline.Quorate(t)
	}
	if a == later {
		return laterQuorate(t)
	}
	program, err := local.Program()
	check(t, err)
	return program
}

func (a age) agent(t testing.TB) string { return a.quorate(t) + "-agent" }

// chooser stands in for quorate-agent. It runs the agent that is installed for the member, as a host would.
const chooser = `#!/bin/sh
agent="$AGENTS/$(basename "$(dirname "$3")")"
[ -e "$agent" ] || agent="$AGENTS/default"
exec "$agent" "$@"
`

// mixed is a local cluster in which each agent, and the command line, can be of either age.
type mixed struct {
	*local.Cluster
	t   *testing.T
	bin string
}

// upMixed founds a cluster with the programs of one age, and waits until it is healthy.
func upMixed(t *testing.T, founder age, spec string) *mixed {
	t.Helper()
	m := &mixed{t: t, bin: t.TempDir()}
	m.Cluster = local.Installed(t, founder.quorate(t))
	m.Env = append(m.Env, "AGENTS="+m.bin)
	m.install(founder, "default")
	m.use(founder).Start("-f", m.File(spec))
	m.AwaitHealthy()
	return m
}

// use chooses the command line for all that follows, Start included.
func (m *mixed) use(a age) *mixed {
	m.t.Helper()
	// `quorate up` takes the agent that lies beside it, and would see through a symbolic link.
	program := filepath.Join(m.bin, string(a), "quorate")
	if os.Mkdir(filepath.Dir(program), 0o700) == nil {
		if os.Link(a.quorate(m.t), program) != nil {
			check(m.t, exec.CommandContext(m.t.Context(), "cp", a.quorate(m.t), program).Run())
		}
		check(m.t, os.WriteFile(program+"-agent", []byte(chooser), 0o700))
	}
	m.UseProgram(program)
	return m
}

// install chooses the agent that members run when they next start. The name "default" stands for every
// member with no choice of its own.
func (m *mixed) install(a age, names ...string) {
	m.t.Helper()
	for _, name := range names {
		link := filepath.Join(m.bin, name)
		check(m.t, os.Symlink(a.agent(m.t), link+".next"))
		check(m.t, os.Rename(link+".next", link))
	}
}

// switchTo changes members' agents as docs/hosts.md says: install, restart one, and wait until all is well.
func (m *mixed) switchTo(a age, names ...string) {
	m.t.Helper()
	for _, name := range names {
		m.install(a, name)
		before := m.Await(name+" answers", func(s local.Status) bool { return s.Member(name).AgentPID != 0 }).Member(name).AgentPID
		m.Signal(syscall.SIGTERM, before)
		m.Await(name+" serves with its "+string(a)+" agent", func(s local.Status) bool {
			return s.Member(name).AgentPID != before && s.ReadyReplicas == s.Replicas && s.Member(name).State == "Serving"
		})
		m.mustRun(a, name)
	}
}

// mustRun fails the test unless the members' agents are processes of that age.
func (m *mixed) mustRun(a age, names ...string) {
	m.t.Helper()
	status, want := m.Status(), must(filepath.EvalSymlinks(a.agent(m.t)))
	for _, name := range names {
		if runs, err := os.Readlink(filepath.Join("/proc", strconv.Itoa(status.Member(name).AgentPID), "exe")); runs != want {
			m.t.Fatalf("%s runs %s, want %s (%v)", name, runs, want, err)
		}
	}
}
