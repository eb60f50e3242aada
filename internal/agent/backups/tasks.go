package backups

import (
	"context"
	"errors"
	"time"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	maxTasks = 8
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
	running := 0
	for _, t := range d.tasks {
		if !t.state.Done {
			running++
		}
	}
	switch {
	case id == "":
		return nil, errors.New("a task needs an ID")
	case d.tasks[id] != nil:
		return d.tasks[id], nil
	case d.ctx.Err() != nil:
		return nil, agentapi.Refuse("%s is stopping", d.config.Name)
	case running >= maxTasks:
		return nil, agentapi.Refuse("%s has %d backup tasks under way; wait for one to end", d.config.Name, running)
	case kind == member.TaskRehearse && d.rehearsing():
		return nil, agentapi.Refuse("%s has another dry run under way, and room for one at a time", d.config.Name)
	case kind == member.TaskSnapshot && d.recording == nil:
		return nil, agentapi.Refuse("%s is not the member that writes backups", d.config.Name)
	}
	ctx, stop := context.WithCancel(d.ctx)
	t := &task{state: member.TaskState{ID: id}, done: make(chan struct{}), stop: stop, kind: kind}
	if d.recording != nil && (kind == member.TaskSnapshot || kind == member.TaskVerify || kind == member.TaskRelease) {
		select {
		case d.recording.tasks <- work.Task:
			t.recording, t.label, d.tasks[id] = d.recording, work.Task.Label, t
			d.announce()
			return t, nil
		default:
			stop()
			return nil, agentapi.Refuse("the backup worker of %s is not taking tasks", d.config.Name)
		}
	}
	if d.tasks[id] = t; kind == member.TaskStage || kind == member.TaskCheckVacant {
		d.show(t)
	}
	d.workers.Go(func() { d.withScratch(work, func(work job.Job) { d.perform(ctx, t, work) }) })
	return t, nil
}

func (d *Duty) rehearsing() bool {
	for _, t := range d.tasks {
		if t.kind == member.TaskRehearse && !t.state.Done {
			return true
		}
	}
	return false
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
		state.Error = "the task was interrupted; try again"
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
