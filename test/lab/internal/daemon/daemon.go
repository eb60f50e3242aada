//go:build linux

// Package daemon starts processes that outlive their parent, and finds them
// again from pid files.
package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Path is the PATH of every daemon. It has the sbin directories that a caller's may lack.
const Path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

const killTimeout = 30 * time.Second

// ErrNotRunning means that a daemon was never started, or has ended.
var ErrNotRunning = errors.New("not running")

// A Daemon is a process with a pid file and a log.
type Daemon struct {
	PIDFile string
	Log     string
}

// Start runs argv in a session of its own, in the new namespaces that cloneFlags asks for.
func (d Daemon) Start(ctx context.Context, cloneFlags uintptr, argv ...string) (err error) {
	log, err := os.OpenFile(d.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return fmt.Errorf("open a log: %w", err)
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	cmd := exec.CommandContext(context.WithoutCancel(ctx), argv[0], argv[1:]...)
	cmd.Dir = "/"
	// A clean environment keeps the caller's proxies out. GOGC trades memory for CPU.
	cmd.Env = []string{"PATH=" + Path, "GOGC=300"}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: cloneFlags}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", strings.Join(argv, " "), err)
	}
	// Reap it if it ends before we do. Its log says why it ended.
	defer func() { go func() { _ = cmd.Wait() }() }()

	born, err := startTime(cmd.Process.Pid)
	if err == nil {
		err = os.WriteFile(d.PIDFile, fmt.Appendf(nil, "%d %s\n", cmd.Process.Pid, born), 0o644)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("record the process that logs to %s: %w", d.Log, err), cmd.Process.Kill())
	}
	return nil
}

// PID returns the daemon's process ID. The start time is compared too, so a
// stale pid file never names a stranger that was given the same number.
func (d Daemon) PID() (int, error) {
	record, err := os.ReadFile(d.PIDFile)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, ErrNotRunning
	} else if err != nil {
		return 0, fmt.Errorf("read a pid file: %w", err)
	}
	var pid int
	var recorded string
	if _, err := fmt.Sscan(string(record), &pid, &recorded); err != nil {
		return 0, fmt.Errorf("%s is damaged; end its process and delete it: %w", d.PIDFile, err)
	}
	born, err := startTime(pid)
	if err != nil {
		return 0, err
	}
	if born != recorded {
		return 0, ErrNotRunning
	}
	return pid, nil
}

// Running reports whether the daemon is alive.
func (d Daemon) Running() bool {
	_, err := d.PID()
	return err == nil
}

// Kill sends SIGKILL and waits for the end. It is no error if the daemon had ended.
func (d Daemon) Kill(ctx context.Context) error {
	pid, err := d.PID()
	if errors.Is(err, ErrNotRunning) {
		return nil
	} else if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("kill process %d of %s: %w", pid, d.PIDFile, err)
	}
	gone := func(context.Context) (bool, error) { return !d.Running(), nil }
	if err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, killTimeout, true, gone); err != nil {
		return fmt.Errorf("process %d of %s outlived SIGKILL: %w", pid, d.PIDFile, err)
	}
	return nil
}

// startTime reads when a live process began, in clock ticks since boot.
func startTime(pid int) (string, error) {
	stat, err := os.ReadFile(filepath.Join("/proc", fmt.Sprint(pid), "stat"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return "", ErrNotRunning
	} else if err != nil {
		return "", fmt.Errorf("inspect process %d: %w", pid, err)
	}
	// Positions in proc_pid_stat(5), counted from after the command name, which may hold spaces.
	const state, threads, started = 0, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return "", fmt.Errorf("inspect process %d: unexpected status %q", pid, stat)
	}
	// The first thread turns zombie while others may still hold ports and children.
	if fields[state] == "Z" && fields[threads] == "1" {
		return "", ErrNotRunning
	}
	return fields[started], nil
}
