//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/test/local"
	"quorate.dev/quorate/test/plant"
)

// laterSpec makes the later release set its new field of the template.
const laterSpec = "replicas: 3\netcd: {flags: {snapshot-count: 7777}}"

// goLater runs the go command on the later release, which is today's tree with fields that have needs.
func goLater(t testing.TB, verb string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{verb, "-buildvcs=false", "-overlay", plant.Overlay(t, "testdata/later")}, args...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", verb, err, out)
	}
	return string(out)
}

var laterBuild struct {
	sync.Mutex
	done bool
}

func laterQuorate(t testing.TB) string {
	t.Helper()
	dir := must(filepath.Abs("../../bin/later"))
	laterBuild.Lock()
	defer laterBuild.Unlock()
	if !laterBuild.done {
		goLater(t, "build", "-ldflags=-s", "-o", dir+"/", "../../cmd/...")
		laterBuild.done = true
	}
	return filepath.Join(dir, "quorate")
}

// awaitReason asks the chosen command line, since this process could not read the later release's record whole.
func (m *mixed) awaitReason(reason string) {
	m.t.Helper()
	local.Eventually(m.t, "the reason "+reason, func() bool { return m.Status().Reason() == reason })
}

func (m *mixed) recordOf(name string) string {
	return register.RecordPath(filepath.Join(m.Dir, "data", name))
}

func (m *mixed) holdsTheLaterField(name string) bool {
	data, _ := os.ReadFile(m.recordOf(name))
	return strings.Contains(string(data), `"later": true`)
}

func TestANewFieldIsWithheldUntilEveryAgentKnowsIt(t *testing.T) {
	t.Parallel()
	m := upMixed(t, old, "replicas: 3").use(later)
	drain := []string{"member", "drain", "main-0", "--for", "1h"}
	withheldFor := func(names string) {
		t.Helper()
		for _, args := range [][]string{{"plan", "-f", m.File(laterSpec)}, {"apply", "-f", m.File(laterSpec)}, drain} {
			m.Refused(args, "needs a later release of Quorate's agent on "+names+".")
		}
		if s := m.AwaitHealthy(); s.ObservedGeneration != 1 || m.holdsTheLaterField("main-0") {
			t.Errorf("a refusal has changed something: %+v", s)
		}
	}
	m.switchTo(later, "main-0")
	withheldFor("main-1, main-2")
	m.switchTo(later, "main-1")
	m.switchTo(today, "main-2")
	withheldFor("main-2")

	m.switchTo(later, "main-2")
	m.Run(drain...)
	m.Run("member", "resume", "main-0")
	m.Apply(laterSpec)
	// The old `quorate up` and the later command line both write the directory's copy. If it is whole the
	// old command line refuses it, and if it is stripped the agents refuse that command line.
	if out, code := m.use(old).Try("pause"); code == 0 || !strings.Contains(out, "has format 2") && !strings.Contains(out, "would drop") {
		t.Errorf("the old command line exits with %d: %s", code, out)
	}
	m.use(today).Refused([]string{"pause"}, `unknown field "later"`)
	m.use(later).awaitReason("Settled")
	for _, name := range everyone {
		local.Eventually(t, name+" to hold the field", func() bool { return m.holdsTheLaterField(name) })
	}
}

// These tests are planted with the fields that they set.
func TestANewFieldIsWithheldOnKubernetesToo(t *testing.T) {
	t.Parallel()
	out := goLater(t, "test", "-vet=off", "-v", "-run", "^TestLater", "../../internal/kube/platform", "../../internal/control/summary")
	local.Says(t, out, "--- PASS: TestLaterLedger", "--- PASS: TestLaterStatus")
}

// restartAs kills a member's agent, and has one of that age take its place.
func (m *mixed) restartAs(a age, name string, meanwhile func()) {
	m.t.Helper()
	before := m.Status().Member(name).AgentPID
	m.install(a, name)
	m.Signal(syscall.SIGSTOP, before)
	meanwhile()
	m.Signal(syscall.SIGKILL, before)
	local.Eventually(m.t, name+" to serve again", func() bool {
		now := m.Status().Member(name)
		return now.AgentPID != before && now.State == "Serving"
	})
	m.mustRun(a, name)
}

func TestARecordThatTheOldAgentHasStrippedIsNoticed(t *testing.T) {
	t.Parallel()
	m := upMixed(t, later, "replicas: 3")
	m.Apply(laterSpec)

	// The old agent refuses to open a copy with needs, but takes one if it has none.
	name := m.Status().Followers()[0].Name
	m.restartAs(old, name, func() { check(t, os.Remove(m.recordOf(name))) })
	m.Refused([]string{"status"}, "Stalled", "needs a later release of Quorate's agent on "+name+".")
	var stripped register.Copy
	local.Eventually(t, "the old agent to store the record", func() bool {
		m.Run("apply", "-f", m.File(laterSpec))
		stripped, _ = register.ReadCopy(m.recordOf(name))
		return stripped.Record != nil
	})
	if m.holdsTheLaterField(name) || !strings.Contains(fmt.Sprint(stripped.Record.Stripped()), "[Later]") {
		t.Fatalf("the old agent holds %+v", stripped.Record)
	}
	asTheOldAgentLeftIt := fieldsOf(t, m.recordOf(name))["record"]

	m.restartAs(later, name, func() {})
	local.Eventually(t, "a whole copy to replace the stripped one", func() bool { return m.holdsTheLaterField(name) })
	m.awaitReason("Settled")

	// With no whole copy left, nothing is done until a person applies the spec again.
	m.Stop()
	for _, path := range []string{filepath.Join(m.Dir, "cluster.json"), m.recordOf("main-0"), m.recordOf("main-1"), m.recordOf("main-2")} {
		fields := fieldsOf(t, path)
		fields["record"] = asTheOldAgentLeftIt
		check(t, os.WriteFile(path, must(json.Marshal(fields)), 0o600))
	}
	m.Start()
	local.Eventually(t, "every member to serve", func() bool { return m.Status().ReadyReplicas == 3 })
	m.awaitReason("RecordStripped")
	m.Apply(laterSpec)
	for _, name := range everyone {
		local.Eventually(t, name+" to hold the field again", func() bool { return m.holdsTheLaterField(name) })
	}
}

func fieldsOf(t *testing.T, path string) (fields map[string]json.RawMessage) {
	t.Helper()
	check(t, json.Unmarshal(must(os.ReadFile(path)), &fields))
	return fields
}
