package up

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/child"
)

const (
	// An agent that ends soon after it started is restarted more and more slowly.
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
	stopLimit  = 5 * time.Second
	logMiB     = 20
)

// supervised is one agent, which is restarted until it is stopped.
type supervised struct {
	name    member.Name
	argv    []string
	logPath string
	stop    context.CancelFunc
	notice  func(string)
}

func (s *supervised) keepRunning(ctx context.Context) {
	file := &lumberjack.Logger{Filename: s.logPath, MaxSize: logMiB, MaxBackups: 2}
	defer file.Close()
	var said string
	for retry := time.Duration(0); ; {
		log, began := &agentLog{file: file}, time.Now()
		err := s.runOnce(ctx, log)
		if ctx.Err() != nil {
			return
		}
		if retry = min(max(2*retry, firstRetry), lastRetry); time.Since(began) > lastRetry || log.complaint == "" && time.Since(began) > firstRetry {
			retry, said = 0, ""
		}
		message := fmt.Sprintf("the agent of %s stopped, and is started again", s.name)
		if log.complaint != "" {
			message = fmt.Sprintf("the agent of %s cannot run, and is tried again: %s", s.name, log.complaint)
		} else if err != nil {
			message = fmt.Sprintf("the agent of %s ended (%v), and is started again", s.name, err)
		}
		if message != said {
			said = message
			s.notice(message)
		}
		select {
		case <-time.After(retry):
		case <-ctx.Done():
			return
		}
	}
}

func (s *supervised) runOnce(ctx context.Context, log io.Writer) error {
	cmd := exec.CommandContext(ctx, s.argv[0], s.argv[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, log, stopLimit
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	exited, err := child.Start(cmd)
	if err != nil {
		return err
	}
	return <-exited
}

// agentLog keeps an agent's reason for exiting, and never fails: a full disk must not stop a member.
type agentLog struct {
	file      io.Writer
	complaint string
}

func (l *agentLog) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if complaint, ok := bytes.CutPrefix(line, []byte("quorate-agent: ")); ok {
			l.complaint = string(bytes.TrimSpace(complaint))
		}
	}
	_, _ = l.file.Write(data)
	return len(data), nil
}
