// Package job is how an agent runs the backup worker: a process of its own, so that the agent stays small
// and its gate undisturbed.
package job

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/child"
)

const (
	// Program is the worker's own.
	Program = "quorate-backup"
	// Verb is the argument that makes quorate a worker.
	Verb = "backup-worker"
	// Protocol is the version of Job and Message. The two programs may be replaced at different times.
	Protocol = 1
	// MaxMessage is the size limit of a message.
	MaxMessage = 4 << 20
	// LastWrite is how long a worker that is told to stop may take to write what it has read.
	LastWrite = 2 * time.Second
)

// Job is the first line of a worker's input.
type Job struct {
	Protocol int `json:"protocol"`
	// Record has the worker back up the cluster that Task describes. Further lines are then tasks for it.
	// Otherwise it performs Task and exits.
	Record bool          `json:"record,omitempty"`
	Task   member.Task   `json:"task"`
	Config member.Config `json:"config"`
	// Database is the member's own, if it is fit to recover from, and DatabaseOf the token of its data.
	Database   string       `json:"database,omitempty"`
	DatabaseOf member.Token `json:"databaseOf,omitempty"`
	// Live is the database of the member's etcd, whatever its state, and WAL its log.
	Live string `json:"live,omitempty"`
	WAL  string `json:"wal,omitempty"`
	// Leaderless is how long the member has had no leader.
	Leaderless time.Duration `json:"leaderless,omitempty"`
	// Scratch is a directory that the worker may fill. A staged member is left in it, as StagedDir.
	Scratch string `json:"scratch"`
	// Copy has the worker keep a standby's copy in that file, as Task.Following says. A further line is then a task for
	// it or, with no Kind, changes what it follows.
	Copy string `json:"copy,omitempty"`
	// Export is the file that TaskExport writes.
	Export string `json:"export,omitempty"`
}

// TaskExport is the command line's alone: no member is ever given it.
const TaskExport member.TaskKind = "Export"

// StagedDir is the etcd data directory that staging makes.
const StagedDir = "etcd"

// InstalledDir is where a standby's worker makes that, within its Scratch.
const InstalledDir = "installed"

// Message is one line of a worker's output.
type Message struct {
	Report *member.BackupReport `json:"report,omitempty"`
	// Second is Report for the second store.
	Second  *member.BackupReport  `json:"second,omitempty"`
	Standby *member.StandbyReport `json:"standby,omitempty"`
	State   *member.TaskState     `json:"state,omitempty"`
}

func readMessages(from io.Reader, visit func(Message)) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, MaxMessage)
	for lines.Scan() {
		var message Message
		if err := json.Unmarshal(lines.Bytes(), &message); err != nil {
			return err
		}
		visit(message)
	}
	return lines.Err()
}

// findProgram prefers the worker's own program, which is smaller and has every store. quorate can stand in for it.
func findProgram() (string, error) {
	self, err := os.Executable()
	if err != nil || len(os.Args) > 1 && os.Args[1] == Verb {
		return self, err
	}
	names := []string{Program, "quorate", "kubectl-quorate"}
	if len(os.Args) > 1 && os.Args[1] == "agent" { // This is quorate, whatever its name.
		names = []string{Program, filepath.Base(self)}
	}
	for _, name := range names {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("backups need the program quorate or %s beside %s; install it there", Program, self)
}

// ErrAborted is the cause of an end that leaves a worker no last write.
var ErrAborted = errors.New("the worker is aborted")

// Run returns when the worker has exited. Ending ctx asks it to.
func Run(ctx context.Context, job Job, tasks <-chan member.Task, log io.Writer, receive func(Message)) error {
	program, err := findProgram()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, Verb)
	cmd.Cancel = func() error {
		if errors.Is(context.Cause(ctx), ErrAborted) {
			return cmd.Process.Kill()
		}
		return cmd.Process.Signal(syscall.SIGTERM)
	}
	output, messages := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = messages, log, LastWrite+time.Second
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	exited, err := child.Start(cmd)
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		err = <-exited
		close(ended)
		_ = messages.Close()
	}()
	job.Protocol = Protocol
	go feed(input, job, tasks, ended)
	readErr := readMessages(output, receive)
	_ = output.Close()
	<-ended
	return errors.Join(err, readErr)
}

func feed(input io.Writer, job Job, tasks <-chan member.Task, ended <-chan struct{}) {
	lines := json.NewEncoder(input)
	for err := lines.Encode(job); err == nil; {
		select {
		case task := <-tasks:
			err = lines.Encode(task)
		case <-ended:
			return
		}
	}
}

// Perform has a worker do the job's task.
func Perform(ctx context.Context, job Job, log io.Writer) member.TaskState {
	var state member.TaskState
	err := Run(ctx, job, nil, log, func(message Message) {
		if message.State != nil {
			state = *message.State
		}
	})
	if !state.Done {
		state.Error = fmt.Sprintf("the backup worker ended with no answer (%v); see the member's log", err)
	}
	state.ID, state.Done = job.Task.ID, true
	return state
}

// Interrupted is the error of a task whose member stopped writing backups. Another will take them up.
const Interrupted = "the member stopped writing backups meanwhile; try again"

// Stopped is the error of a task that was called off, or whose agent is stopping.
const Stopped = "the task was interrupted; try again"
