//go:build linux

// Package netns makes named network namespaces, and runs commands and opens
// connections inside them.
package netns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"quorate.dev/quorate/test/lab/internal/daemon"
)

const (
	directory      = "/run/netns"
	commandTimeout = 30 * time.Second
	dialTimeout    = 5 * time.Second
)

// A Namespace is a name as `ip netns` lists it.
type Namespace string

// List returns the namespaces whose names begin with prefix.
func List(prefix string) ([]Namespace, error) {
	paths, err := filepath.Glob(filepath.Join(directory, prefix+"*"))
	if err != nil {
		return nil, fmt.Errorf("list network namespaces: %w", err)
	}
	var found []Namespace
	for _, path := range paths {
		found = append(found, Namespace(filepath.Base(path)))
	}
	return found, nil
}

// Create makes the namespace, empty.
func (n Namespace) Create(ctx context.Context) error {
	return run(ctx, "", "ip", "netns", "add", string(n))
}

// Delete removes the namespace. It kills any other process still inside, which
// would keep the namespace alive without a name.
func (n Namespace) Delete(ctx context.Context) error {
	if err := n.killProcesses(); err != nil {
		return fmt.Errorf("end the processes in %s: %w", n, err)
	}
	return run(ctx, "", "ip", "netns", "delete", string(n))
}

func (n Namespace) killProcesses() error {
	own, err := os.Stat(n.path())
	if err != nil {
		return err
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		if its, err := os.Stat(filepath.Join("/proc", entry.Name(), "ns", "net")); err != nil || !os.SameFile(own, its) {
			continue
		}
		if err := unix.Kill(pid, unix.SIGKILL); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

// Wrap returns a command line that runs argv in the namespace, under the same
// process ID. `ip netns exec` would also remount /sys, which hides the cgroups.
func (n Namespace) Wrap(argv ...string) []string {
	return append([]string{"nsenter", "--net=" + n.path(), "--"}, argv...)
}

// Run runs a short command in the namespace.
func (n Namespace) Run(ctx context.Context, stdin string, argv ...string) error {
	return run(ctx, stdin, n.Wrap(argv...)...)
}

// Dial connects from the namespace to an IP address and port.
func (n Namespace) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.do(func() error {
		dialer := net.Dialer{Timeout: dialTimeout}
		conn, err = dialer.DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Sysctl sets a value under /proc/sys/net, which each namespace has a copy of.
func (n Namespace) Sysctl(key, value string) error {
	if err := n.do(func() error { return os.WriteFile("/proc/sys/net/"+key, []byte(value), 0) }); err != nil {
		return fmt.Errorf("set net/%s in %s: %w", key, n, err)
	}
	return nil
}

// do calls f on a thread that has joined the namespace.
func (n Namespace) do(f func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The first thread speaks for the process in /proc, where Delete looks.
			// While this goroutine holds it, the next one gets another.
			done <- n.do(f)
			runtime.UnlockOSThread()
			return
		}
		origin, err := os.Open("/proc/thread-self/ns/net")
		if err != nil {
			done <- err
			return
		}
		err = join(n.path())
		if err == nil {
			err = f()
		}
		// A thread that cannot go back stays locked, so no other goroutine runs on it.
		back := unix.Setns(int(origin.Fd()), unix.CLONE_NEWNET)
		if back == nil {
			runtime.UnlockOSThread()
		}
		if cleanup := errors.Join(back, origin.Close()); cleanup != nil {
			err = errors.Join(err, cleanup)
		}
		done <- err
	}()
	return <-done
}

func join(path string) error {
	file, err := os.Open(path)
	if err == nil {
		err = errors.Join(unix.Setns(int(file.Fd()), unix.CLONE_NEWNET), file.Close())
	}
	if err != nil {
		return fmt.Errorf("enter %s (this needs root and a running lab): %w", path, err)
	}
	return nil
}

func (n Namespace) path() string { return filepath.Join(directory, string(n)) }

func run(ctx context.Context, stdin string, argv ...string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = []string{"PATH=" + daemon.Path}
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(argv, " "), err, strings.TrimSpace(string(out)+stdin))
	}
	return nil
}
