package backups

import (
	"context"
	"errors"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	maxTasks = 8
	// An inquiry may take 200 MiB of memory, and a copy of the database on the disk.
	maxInquiries = 2
	// A result is kept for whoever asked to fetch it. A task that is asked for after that runs again.
	keepResult = 15 * time.Second
	// holdLimit is how long a waiting caller is held.
	holdLimit = 20 * time.Second
)

type task struct {
	state member.TaskState
	done  chan struct{}
	stop  context.CancelFunc
	// recording is set if the worker that writes backups has the task.
	recording *recording
	label     string
	kind      member.TaskKind
	// inquires is set for an inquiry with a worker of its own.
	inquires bool
}

// Do starts the job's task unless it is known, and says how it is going.
func (d *Duty) Do(ctx context.Context, work job.Job) (member.TaskState, error) {
	t, err := d.find(work)
	if err != nil {
		return member.TaskState{}, err
	}
	if work.Task.Wait {
		select {
		case <-t.done:
		case <-time.After(holdLimit):
		case <-ctx.Done():
			if t.inquires { // Whoever asked has gone, and Ctrl-C must stop an undo.
				t.stop()
			}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return t.state, nil
}

func (d *Duty) find(work job.Job) (*task, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	id, kind := work.Task.ID, work.Task.Kind
	forWriter := kind == member.TaskSnapshot || kind == member.TaskFlush
	forFollower := kind == member.TaskClaim || kind == member.TaskInstall
	inquires := work.Task.Inquiry != nil && !forWriter
	switch {
	case id == "":
		return nil, errors.New("a task needs an ID")
	case d.tasks[id] != nil:
		return d.tasks[id], nil
	case kind == member.TaskInstall && d.staged().ID == id: // Another task has been shown since.
		return d.showStaged(), nil
	}
	if err := d.admit(work.Task, inquires, forWriter, forFollower); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(d.ctx)
	t := &task{state: member.TaskState{ID: id}, done: make(chan struct{}), stop: stop, kind: kind, inquires: inquires}
	if forFollower {
		t.recording = d.following
	} else if forWriter || kind == member.TaskVerify || kind == member.TaskRelease {
		t.recording, t.label = d.recording, work.Task.Label
	}
	return t, d.begin(ctx, t, work)
}

func (d *Duty) admit(asked member.Task, inquires, forWriter, forFollower bool) error {
	switch kind := asked.Kind; {
	case d.ctx.Err() != nil:
		return agentapi.Refuse("%s is stopping", d.config.Name)
	case d.running(func(*task) bool { return true }) >= maxTasks:
		return agentapi.Refuse("%s has %d backup tasks under way; wait for one to end", d.config.Name, maxTasks)
	case inquires && d.running(func(t *task) bool { return t.inquires }) >= maxInquiries:
		return agentapi.Refuse("%s is answering %d such commands already; wait for one to end", d.config.Name, maxInquiries)
	case kind == member.TaskRehearse && d.running(func(t *task) bool { return t.kind == kind }) > 0:
		return agentapi.Refuse("%s has another dry run under way, and room for one at a time", d.config.Name)
	case forWriter && d.recording == nil:
		return agentapi.Refuse("%s is not the member that writes backups", d.config.Name)
	case forFollower && (d.following == nil || asked.Promotion == nil):
		return agentapi.Refuse("%s keeps no standby's copy", d.config.Name)
	}
	return nil
}

// shown are the tasks that a coordinator follows in reports.
var shown = []member.TaskKind{
	member.TaskStage, member.TaskCheckVacant, member.TaskCheckDemotion, member.TaskHandOver, member.TaskKeepUnsent, member.TaskClaim, member.TaskInstall,
}

func (d *Duty) begin(ctx context.Context, t *task, work job.Job) error {
	if t.recording == nil {
		d.workers.Go(func() { d.withScratch(work, func(work job.Job) { d.perform(ctx, t, work) }) })
	} else {
		select {
		case t.recording.tasks <- work.Task:
		default:
			t.stop()
			return agentapi.Refuse("the backup worker of %s is not taking tasks", d.config.Name)
		}
	}
	if d.tasks[t.state.ID] = t; slices.Contains(shown, t.kind) {
		d.show(t)
	} else {
		d.announce()
	}
	return nil
}

func (d *Duty) running(counts func(*task) bool) (n int) {
	for _, t := range d.tasks {
		if !t.state.Done && counts(t) {
			n++
		}
	}
	return n
}

// show makes a task the one that reports tell of, and ends the one before it.
func (d *Duty) show(t *task) {
	if previous := d.staging; previous != nil {
		previous.stop()
		delete(d.tasks, previous.state.ID)
	}
	d.staging = t
	d.announce()
}

func (d *Duty) perform(ctx context.Context, t *task, work job.Job) {
	state := job.Perform(ctx, work, d.log)
	d.mu.Lock()
	defer d.mu.Unlock()
	if ctx.Err() != nil { // That is no verdict on the request, which is planned again.
		d.forget(t)
		state.Error = job.Stopped
	} else if work.Task.Kind == member.TaskStage && state.Error == "" {
		if err := d.keepStaged(work.Scratch, state); err != nil {
			state.Error = err.Error()
		}
	}
	d.finish(t, state)
}

func (d *Duty) finish(t *task, state member.TaskState) {
	if t.state.Done {
		return
	}
	state.ID, state.Done = t.state.ID, true
	t.state = state
	t.stop()
	close(t.done)
	keep := keepResult
	if state.Token != "" && state.Error == "" {
		keep = keepStaged
	} else if t.label != "" { // A coordinator goes by reports, and asks again only if the snapshot is not there.
		d.forget(t)
	}
	time.AfterFunc(keep, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.forget(t)
		d.dropStaged(state.Token)
	})
	d.announce()
}

func (d *Duty) forget(t *task) {
	if d.tasks[t.state.ID] == t {
		delete(d.tasks, t.state.ID)
	}
	if d.staging == t {
		d.staging = nil
		d.announce()
	}
}
