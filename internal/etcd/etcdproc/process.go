// Package etcdproc runs one stock etcd process, passes its log on, and says why it ended.
package etcdproc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/child"
)

// Command returns how to run an etcd release.
func Command(binaries member.Binaries, version string) ([]string, error) {
	path := filepath.Join(binaries.Dir, version, "etcd")
	if binaries.Dir != "" {
		if _, err := exec.LookPath(path); err == nil {
			return []string{path}, nil
		}
	}
	switch {
	case len(binaries.Command) > 0 && binaries.Version == version:
		return binaries.Command, nil
	case binaries.Dir == "":
		return nil, fmt.Errorf("there is no binary of etcd %s; use %s, or give --etcd-dir a directory that holds %s", version, binaries.Version, path)
	}
	return nil, fmt.Errorf("there is no binary of etcd %s; put one at %s", version, path)
}

// Options says what to run.
type Options struct {
	Argv []string
	Dir  string
	// Log gets etcd's output, a line at a time.
	Log io.Writer
	// OnNews is called when the log shows a change of leader, of membership or of alarms. It must not block.
	OnNews func()
}

// Process is one run of etcd.
type Process struct {
	StartedAt time.Time
	process   *os.Process
	done      chan struct{}
	log       *logReader
	exit      lifecycle.Exit
}

// Start starts etcd. It dies with this process.
func Start(options Options) (*Process, error) {
	log := &logReader{out: options.Log, onNews: options.OnNews, closed: make(chan struct{}, 1)}
	cmd := exec.Command(options.Argv[0], options.Argv[1:]...) //nolint:noctx // It is stopped by the leaving sequence alone.
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = options.Dir, log, log, time.Second
	// etcd refuses to start if an option comes as both flag and variable, and a Service named etcd sets some.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "ETCD_") || strings.HasPrefix(entry, "NOTIFY_SOCKET=")
	})
	exited, err := child.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("start etcd: %w", err)
	}
	p := &Process{StartedAt: time.Now(), process: cmd.Process, done: make(chan struct{}), log: log}
	go func() {
		<-exited
		p.exit = log.explain(cmd.ProcessState.String())
		close(p.done)
	}()
	return p, nil
}

// PID is the process ID.
func (p *Process) PID() int { return p.process.Pid }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit waits for the process to end, and says why it did.
func (p *Process) Exit() lifecycle.Exit {
	<-p.done
	return p.exit
}

// spaceMemory is longer than a leader takes to send a snapshot again, and to fill a disk with it.
const spaceMemory = time.Minute

// LacksSpace reports whether etcd has lately failed to store a snapshot for that.
func (p *Process) LacksSpace() bool {
	at := p.log.noSpaceAt.Load()
	return at != nil && time.Since(*at) < spaceMemory
}

// Terminate asks etcd to stop gracefully.
func (p *Process) Terminate() {
	_ = p.process.Signal(syscall.SIGTERM)
}

// Kill ends etcd at once. Acknowledged writes are in its WAL.
func (p *Process) Kill() { _ = p.process.Kill() }

// AwaitExit returns when a terminated process has ended. It kills it after the limit, or once it has
// closed its storage: all that is left then is a second's wait for idle peer connections.
func (p *Process) AwaitExit(limit time.Duration) {
	select {
	case <-p.done:
	case <-p.log.closed:
	case <-time.After(limit):
	}
	p.Kill()
	<-p.done
}
