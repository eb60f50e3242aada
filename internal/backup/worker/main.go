// Package worker is the process that does the heavy part of backups and restores for an agent. The command
// line runs the same tasks itself, where it is given a store and no cluster.
package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/member"
)

const (
	// niceness lets etcd and the gate go first, and still leaves the log a share of a busy machine.
	niceness = 5
	// maxThreads keeps a worker as small on a large machine as on a small one.
	maxThreads = 4
)

// Main does the job on standard input, and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	input := json.NewDecoder(os.Stdin)
	work, err := readJob(input)
	if err != nil {
		fmt.Fprintln(os.Stderr, "quorate: this command is for quorate-agent to run:", err)
		return 1
	}
	yield()
	out := &output{lines: json.NewEncoder(os.Stdout)}
	os.Stdout = os.Stderr // What a library prints would break the protocol.
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil)).With("logger", "quorate-agent", "member", work.Config.Name)
	switch {
	case work.Record:
		backUp(ctx, work, input, out, log)
	case work.Copy != "":
		if err := follow(ctx, work, input, out, log); err != nil {
			log.Error("the standby's copy cannot be kept", "error", err)
			return 1
		}
	default:
		out.answer(work.Task, Perform(ctx, work))
	}
	return 0
}

func readJob(input *json.Decoder) (work job.Job, err error) {
	if err = input.Decode(&work); err == nil && work.Protocol != job.Protocol {
		err = fmt.Errorf("the agent speaks version %d and this program version %d; install both from one release", work.Protocol, job.Protocol)
	}
	return work, err
}

// yield makes this the process that waits when the CPU is short, and that is killed when memory is.
func yield() {
	if syscall.Getpgrp() == os.Getpid() { // The group stands for all its threads.
		_ = syscall.Setpriority(syscall.PRIO_PGRP, 0, niceness)
	}
	// Where the kernel kills a whole container at once, the score would make etcd a node's first victim.
	if cgroupValue("memory.oom.group") != 1 {
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	}
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), maxThreads))
}

type output struct {
	mu    sync.Mutex
	lines *json.Encoder
	last  [len(member.StoreNames)]member.BackupReport
}

func (o *output) answer(task member.Task, state member.TaskState) {
	state.ID, state.Done = task.ID, true
	o.send(job.Message{State: &state})
}

func (o *output) send(message job.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = o.lines.Encode(message) //nolint:errchkjson // A worker does not outlive its agent.
}

func (o *output) publish(store int, report member.BackupReport) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if report == o.last[store] {
		return
	}
	o.last[store] = report
	message := job.Message{Report: &report}
	if store > 0 {
		message = job.Message{Second: &report}
	}
	_ = o.lines.Encode(message) //nolint:errchkjson // Likewise.
}

// serveTasks relies on the agent, which bounds the size and the number of tasks.
func serveTasks(input *json.Decoder, out *output, do func(member.Task) member.TaskState) {
	for {
		var task member.Task
		if input.Decode(&task) != nil {
			return
		}
		go func() { out.answer(task, do(task)) }()
	}
}
