//go:build linux

package nspawn

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"quorate.dev/quorate/test/local"
)

// rebooted is the exit code with which systemd-nspawn asks to be run again.
const rebooted = 133

// boot is one time that a machine is switched on, through any reboots.
type boot struct {
	nspawn  atomic.Int64
	reboots atomic.Int64
	ended   chan struct{}
	cgroups []string
}

// PowerOn returns once systemd answers.
func (m *Machine) PowerOn() {
	m.t.Helper()
	m.Plug()
	b := &boot{ended: make(chan struct{})}
	// With no systemd outside to give each machine a cgroup, they would all share one. It has one name
	// in every hierarchy, since systemd-nspawn would otherwise make that name in the others.
	name := "quorate-" + m.name() + "-" + rand.Text()[:8]
	for _, hierarchy := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/systemd", "/sys/fs/cgroup/unified"} {
		if _, err := os.Stat(filepath.Join(hierarchy, "cgroup.procs")); err == nil {
			cgroup := filepath.Join(hierarchy, name)
			if err := os.Mkdir(cgroup, 0o755); err != nil {
				m.t.Fatal(err)
			}
			b.cgroups = append(b.cgroups, cgroup)
		}
	}
	m.boot = b
	go func() {
		defer close(b.ended)
		for m.spawn(b) == rebooted {
			b.reboots.Add(1)
		}
	}()
	m.awaitSystemd()
}

func (m *Machine) awaitSystemd() {
	m.t.Helper()
	local.Eventually(m.t, "systemd on "+m.name(), func() bool {
		select {
		case <-m.boot.ended:
			m.t.Fatalf("%s did not boot", m.name())
		case <-time.After(100 * time.Millisecond):
		}
		_, err := m.Try("systemctl is-active basic.target")
		return err == nil
	})
}

func (m *Machine) spawn(b *boot) int {
	const script = `console=$1; shift; for cgroup in $0; do echo $$ >"$cgroup/cgroup.procs"; done; exec "$@" >>"$console" 2>&1`
	cmd := exec.CommandContext(context.Background(), "sh", "-ec", script, strings.Join(b.cgroups, " "), filepath.Join(m.dir, "console"),
		"systemd-nspawn", "--boot", "--quiet", "--register=no", "--keep-unit", "--console=read-only", "--link-journal=no", "--resolv-conf=off", "--timezone=off",
		"--machine="+m.name(), "--directory="+m.Path(""), "--network-namespace-path=/run/netns/"+m.name(), "--bind="+m.disk+":"+Disk)
	if cmd.Start() != nil {
		return -1
	}
	b.nspawn.Store(int64(cmd.Process.Pid))
	_ = cmd.Wait() // The exit code says it all.
	for _, cgroup := range b.cgroups {
		removeBelow(cgroup)
	}
	return cmd.ProcessState.ExitCode()
}

// removeBelow removes the cgroups that a machine made.
func removeBelow(cgroup string) {
	var groups []string
	_ = filepath.WalkDir(cgroup, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != cgroup {
			groups = append(groups, path)
		}
		return nil
	})
	for _, group := range slices.Backward(groups) {
		_ = os.Remove(group)
	}
}

// init is the process ID of the machine's systemd.
func (b *boot) init() (string, error) {
	if b == nil {
		return "", errors.New("the machine is off")
	}
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", b.nspawn.Load()))
	for _, pid := range strings.Fields(string(children)) {
		if name, _ := os.ReadFile("/proc/" + pid + "/comm"); strings.HasPrefix(string(name), "systemd") && !strings.Contains(string(name), "nspawn") {
			return pid, nil
		}
	}
	return "", errors.New("the machine is not running")
}

// Reboot asks for one, and returns a wait for the machine to be back.
func (m *Machine) Reboot() (await func()) {
	m.t.Helper()
	before := m.boot.reboots.Load()
	_, _ = m.Try("systemctl reboot --no-block") // The reboot may end the command itself.
	return func() {
		m.t.Helper()
		local.Eventually(m.t, "the reboot of "+m.name(), func() bool { return m.boot.reboots.Load() > before })
		m.awaitSystemd()
	}
}

// PowerOff ends everything on the machine at once. No connection is closed, so senders see only timeouts.
func (m *Machine) PowerOff() {
	m.t.Helper()
	b := m.boot
	if b == nil {
		return
	}
	m.Unplug()
	local.Eventually(m.t, "the end of "+m.name(), func() bool {
		select {
		case <-b.ended:
			return true
		default:
		}
		if init, err := b.init(); err == nil {
			_, _ = run("sh", "-c", `kill -KILL "$0"`, init)
		}
		return false
	})
	m.boot = nil
	for _, cgroup := range b.cgroups {
		_ = os.Remove(cgroup)
	}
}
