//go:build linux

package machine

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	// restartDelay keeps a service that cannot start from taking a whole core.
	restartDelay = 500 * time.Millisecond
	// A service that exits maxFailedStarts times in a row, each within startPeriod,
	// stops the machine, so that whoever waits for it hears at once.
	maxFailedStarts = 8
	startPeriod     = 10 * time.Second
)

// A unit is a service and its recent history.
type unit struct {
	Service
	started      time.Time
	failedStarts int
}

// recordEnd returns an error once the service is not worth starting again. A
// signal does not count against it: tests kill services on purpose.
func (u *unit) recordEnd(status syscall.WaitStatus, now time.Time) error {
	if status.Signaled() || now.Sub(u.started) > startPeriod {
		u.failedStarts = 0
		return nil
	}
	if u.failedStarts++; u.failedStarts < maxFailedStarts {
		return nil
	}
	return fmt.Errorf("%s failed to start %d times: see %s", u.Argv[0], u.failedStarts, u.Log)
}

// supervise keeps the services running and reaps orphans, such as container
// shims. It waits for any child, so it cannot leave the waiting to os/exec.
func supervise(services []Service) error {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	due := make(chan *unit, len(services))
	for _, service := range services {
		due <- &unit{Service: service}
	}
	running := map[int]*unit{}
	for {
		select {
		case service := <-due:
			pid, err := start(service.Service)
			if err != nil {
				return fmt.Errorf("start %s: %w", service.Argv[0], err)
			}
			service.started = time.Now()
			running[pid] = service
		case <-ended:
			for pid, status := range reap() {
				if service, ok := running[pid]; ok {
					delete(running, pid)
					if err := service.recordEnd(status, time.Now()); err != nil {
						return err
					}
					slog.Warn("restarting", "program", service.Argv[0], "exit", status.ExitStatus())
					time.AfterFunc(restartDelay, func() { due <- service })
				}
			}
		}
	}
}

func start(service Service) (pid int, err error) {
	program, err := exec.LookPath(service.Argv[0])
	if err != nil {
		return 0, err
	}
	log, err := os.OpenFile(service.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	return syscall.ForkExec(program, service.Argv, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{os.Stdin.Fd(), log.Fd(), log.Fd()},
	})
}

// reap collects every child that has ended.
func reap() map[int]syscall.WaitStatus {
	ended := map[int]syscall.WaitStatus{}
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if err != nil || pid == 0 {
			return ended
		}
		ended[pid] = status
	}
}
