// Package local runs real clusters for tests and benchmarks, the way a user does: with `quorate up`.
package local

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/internal/sys/child"
	"quorate.dev/quorate/test/etcdbuild"
)

// Patience is how long anything may take. It is far more than enough, and measures nothing.
const Patience = 2 * time.Minute

var release = flag.String("etcd", "", "the etcd release of every cluster whose spec names none; by default the one linked into quorate")

// Program builds quorate once, and returns its path.
var Program = sync.OnceValues(func() (string, error) { return etcdbuild.Quorate(context.Background(), false) })

var racedProgram = sync.OnceValues(func() (string, error) {
	info, _ := debug.ReadBuildInfo()
	return etcdbuild.Quorate(context.Background(), slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
})

// Cluster is a local cluster's directory, and the `quorate up` that runs in it.
type Cluster struct {
	Dir string
	// Env is added to the environment of every command.
	Env []string

	t       testing.TB
	program string
	up      *exec.Cmd
	exited  <-chan error
	output  lockedBuffer
}

// New returns a cluster that has not been started. It is stopped and removed when the test ends.
func New(t testing.TB) *Cluster {
	t.Helper()
	program, err := Program()
	if err != nil {
		t.Fatal(err)
	}
	return Installed(t, program)
}

// Installed is New for a quorate that the caller has installed.
func Installed(t testing.TB, program string) *Cluster {
	return NewWith(t, program, filepath.Join(t.TempDir(), "it's a cluster"))
}

// NewWith is New with a given quorate and directory.
func NewWith(t testing.TB, program, dir string) *Cluster {
	c := &Cluster{t: t, program: program, Dir: dir}
	c.Env = []string{"KUBECONFIG=" + filepath.Join(c.Dir, "no-kubeconfig"), "QUORATE_DIR=" + c.Dir}
	if *release != "" {
		c.UseEtcd(*release)
	}
	t.Cleanup(func() {
		c.Stop()
		c.inspectLogs()
	})
	return c
}

// Up starts a cluster and waits until it is healthy. The spec is YAML, such as "replicas: 5".
func Up(t testing.TB, spec string) *Cluster {
	t.Helper()
	return New(t).start(spec)
}

// UpRaced is Up with agents that have the race detector if the test has. They take several times the
// CPU, so it is for the tests that do the most at once in an agent.
func UpRaced(t testing.TB, spec string) *Cluster {
	t.Helper()
	program, err := racedProgram()
	if err != nil {
		t.Fatal(err)
	}
	return NewWith(t, program, t.TempDir()).start(spec)
}

func (c *Cluster) start(spec string) *Cluster {
	c.t.Helper()
	c.Start("-f", c.File(spec))
	if runs := c.AwaitHealthy().Members[0].Version; *release != "" && runs != *release && !strings.Contains(spec, "version:") {
		c.t.Fatalf("the cluster runs etcd %s, not %s", runs, *release)
	}
	return c
}

// UseEtcd builds other etcd releases, and lets the next Start find them.
func (c *Cluster) UseEtcd(versions ...string) {
	c.t.Helper()
	for _, version := range versions {
		path, err := etcdbuild.Etcd(c.t.Context(), version)
		if err != nil {
			c.t.Fatal(err)
		}
		c.Env = append(c.Env, "QUORATE_ETCD_DIR="+filepath.Dir(filepath.Dir(path)))
	}
}

// UseProgram makes later commands run another quorate.
func (c *Cluster) UseProgram(program string) { c.program = program }

// File writes an EtcdCluster with the given spec, and returns its path.
func (c *Cluster) File(spec string) string {
	c.t.Helper()
	if *release != "" && !strings.Contains(spec, "version:") {
		spec = "version: " + *release + "\n" + spec
	}
	path := filepath.Join(c.t.TempDir(), "cluster.yaml")
	text := "apiVersion: quorate.dev/v1alpha1\nkind: EtcdCluster\nmetadata: {name: main}\nspec:\n  " + strings.ReplaceAll(spec, "\n", "\n  ") + "\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		c.t.Fatal(err)
	}
	return path
}

// Command returns a quorate command that acts on the cluster.
func (c *Cluster) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.program, args...)
	cmd.Env = append(os.Environ(), c.Env...)
	return cmd
}

// Start runs `quorate up` in the background.
func (c *Cluster) Start(args ...string) {
	c.t.Helper()
	cmd := c.Command(context.Background(), append([]string{"up"}, args...)...)
	cmd.Stdout, cmd.Stderr = &c.output, &c.output
	exited, err := child.Start(cmd)
	if err != nil {
		c.t.Fatal(err)
	}
	c.up, c.exited = cmd, exited
}

// Stop is Ctrl-C.
func (c *Cluster) Stop() {
	if err := c.end(syscall.SIGINT); err != nil {
		c.t.Errorf("quorate up: %v\n%s", err, c.Output())
	}
}

// Kill is kill -9 of `quorate up`, which takes every member with it.
func (c *Cluster) Kill() { _ = c.end(syscall.SIGKILL) }

// PID is that of `quorate up`.
func (c *Cluster) PID() int { return c.up.Process.Pid }

func (c *Cluster) end(signal syscall.Signal) error {
	if c.up == nil {
		return nil
	}
	process := c.up.Process
	c.up = nil
	_ = process.Signal(signal)
	_ = process.Signal(syscall.SIGCONT)
	defer time.AfterFunc(Patience, func() { _ = process.Kill() }).Stop()
	return <-c.exited
}

// Output is what `quorate up` has printed.
func (c *Cluster) Output() string { return c.output.String() }

// Try runs a command, and returns all that it printed and its exit code.
func (c *Cluster) Try(args ...string) (string, int) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	cmd := c.Command(ctx, args...)
	out, err := cmd.CombinedOutput()
	if exit := (*exec.ExitError)(nil); err != nil && !errors.As(err, &exit) {
		c.t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// Run runs a command that must succeed.
func (c *Cluster) Run(args ...string) string {
	c.t.Helper()
	out, code := c.Try(args...)
	if code != 0 {
		c.t.Fatalf("quorate %s: exit code %d\n%s", strings.Join(args, " "), code, out)
	}
	return out
}

// Refused runs a command that must fail, and must say each of the phrases.
func (c *Cluster) Refused(args []string, phrases ...string) {
	c.t.Helper()
	out, code := c.Try(args...)
	if code == 0 {
		c.t.Fatalf("quorate %s succeeded:\n%s", strings.Join(args, " "), out)
	}
	Says(c.t, out, phrases...)
}

// Apply applies a spec and waits until it is rolled out.
func (c *Cluster) Apply(spec string) string {
	c.t.Helper()
	return c.Run("apply", "--wait", "-f", c.File(spec))
}

// Says fails the test unless the text has each of the phrases.
func Says(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("missing %q in:\n%s", phrase, text)
		}
	}
}

// Log is a member's log: its agent's lines and etcd's.
func (c *Cluster) Log(name string) string {
	data, _ := os.ReadFile(filepath.Join(c.Dir, "logs", name+".log"))
	return string(data)
}

// inspectLogs fails the test on a data race in an agent, and shows what the agents did if it has failed.
func (c *Cluster) inspectLogs() {
	entries, _ := os.ReadDir(filepath.Join(c.Dir, "logs"))
	var story []string
	for _, entry := range entries {
		log := c.Log(strings.TrimSuffix(entry.Name(), ".log"))
		if _, race, found := strings.Cut(log, "WARNING: DATA RACE"); found {
			c.t.Errorf("data race in %s:%s", entry.Name(), race[:min(len(race), 5000)])
		}
		for line := range strings.Lines(log) {
			if strings.Contains(line, `"logger":"quorate-agent"`) {
				story = append(story, strings.Replace(line, `"logger":"quorate-agent",`, "", 1))
			}
		}
	}
	if c.t.Failed() {
		slices.Sort(story)
		c.t.Logf("quorate up:\n%s\nthe agents' last lines:\n%s", tail(c.Output(), 30), tail(strings.Join(story, ""), 60))
	}
}

func tail(text string, lines int) string {
	all := slices.Collect(strings.Lines(text))
	return strings.Join(all[max(0, len(all)-lines):], "")
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
