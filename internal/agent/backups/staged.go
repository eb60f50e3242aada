package backups

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/durable"
)

const (
	stagedDir  = "staged"
	stagedFile = "staged-v1.json"
	// keepStaged is how long data waits for its epoch to be recorded. It is only ever a copy.
	keepStaged = time.Hour
)

// keepStaged makes a worker's result outlive the agent, so that a crash after the epoch is recorded costs nothing.
func (d *Duty) keepStaged(scratch string, state member.TaskState) error {
	encoded, err := json.Marshal(state)
	if err == nil {
		err = errors.Join(durable.WriteFile(filepath.Join(scratch, stagedFile), encoded), os.RemoveAll(d.path(stagedDir)))
	}
	if err == nil {
		err = durable.Rename(scratch, d.path(stagedDir))
	}
	if err != nil {
		return fmt.Errorf("keep the prepared data: %w", err)
	}
	return nil
}

func (d *Duty) staged() (state member.TaskState) {
	data, err := durable.ReadFile(d.path(stagedDir, stagedFile), job.MaxMessage)
	if _, statErr := os.Stat(d.path(stagedDir, job.StagedDir)); err != nil || statErr != nil || json.Unmarshal(data, &state) != nil {
		return member.TaskState{}
	}
	return state
}

func (d *Duty) recallStaged() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.staged().Token != "" {
		d.showStaged()
	}
}

func (d *Duty) showStaged() *task {
	state := d.staged()
	t := &task{state: member.TaskState{ID: state.ID}, done: make(chan struct{}), stop: func() {}}
	d.tasks[state.ID] = t
	d.show(t)
	d.finish(t, state)
	return t
}

func (d *Duty) dropStaged(token member.Token) {
	if token != "" && d.staged().Token == token {
		_ = os.RemoveAll(d.path(stagedDir))
	}
}

// DropOvertaken frees the room of data that can never be used, since its epoch has begun on another member's.
func (d *Duty) DropOvertaken(joining member.Grant) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if state := d.staged(); state.Token != joining.Token && state.Epoch.Number <= joining.Epoch.Number {
		d.dropStaged(state.Token)
	}
}

// Staged is the token of the epoch whose data is ready here, if any is. Data that has vanished is reported no more.
func (d *Duty) Staged() member.Token {
	d.mu.Lock()
	defer d.mu.Unlock()
	token := d.staged().Token
	if t := d.staging; t != nil && t.state.Token != "" && t.state.Token != token {
		d.forget(t)
	}
	return token
}

// Install moves an epoch's data to where etcd will find it. That spends it.
func (d *Duty) Install(token member.Token, etcdDir string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.staged().Token != token {
		return errors.New("the prepared data has just been replaced")
	}
	if err := durable.Rename(d.path(stagedDir, job.StagedDir), etcdDir); err != nil {
		return err
	}
	if d.staging != nil && d.staging.state.Token == token {
		d.forget(d.staging)
	}
	return os.RemoveAll(d.path(stagedDir))
}
