package sim

import (
	"errors"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// fakeWorkers are a member's backup workers. They do no more than say what the real ones would.
type fakeWorkers struct {
	writing *member.BackupReport
	staging *member.TaskState
}

// fakeBackups is the backup store.
type fakeBackups struct {
	revision uint64
	users    member.Digest
}

func (h *fakeHome) announceWork() {
	if h.workers.staging == nil && h.disk.staged.Token != "" {
		h.workers.staging = new(h.disk.staged)
	}
	h.step(lifecycle.WorkersChanged{BackupNotes: member.BackupNotes{Backup: h.workers.writing, Staging: h.workers.staging}})
}

func (h *fakeHome) tendBackups() {
	writes := h.core.BackupDuty(h.wall()) != nil
	if writes && h.healthy() && h.group() == h.etcd {
		h.backups = fakeBackups{h.disk.applied, h.etcd.users}
	}
	if writes != (h.workers.writing != nil) {
		if h.workers.writing = nil; writes {
			h.workers.writing = &member.BackupReport{}
		}
		h.announceWork()
	}
}

func (h *fakeHome) runTask(task member.Task) error {
	switch {
	case task.Kind == member.TaskSnapshot && h.workers.writing == nil:
		return errors.New("it is not the member that writes backups")
	case task.Kind == member.TaskSnapshot:
		h.workers.writing = &member.BackupReport{Label: task.Label}
	case h.workers.staging == nil || h.workers.staging.ID != task.ID:
		running := &member.TaskState{ID: task.ID}
		h.workers.staging = running
		h.later(h.lag(time.Second, 30*time.Second), func() {
			if h.workers.staging == running {
				h.finishTask(task)
			}
		})
	}
	h.announceWork()
	return nil
}

func (h *fakeHome) finishTask(task member.Task) {
	state := &member.TaskState{ID: task.ID, Done: true}
	source := h.backups
	if task.Restore.Recover && h.core.FitFor(task) && h.disk.readable() && h.disk.applied >= source.revision {
		source = fakeBackups{h.disk.applied, h.group().users}
	}
	switch {
	case task.Kind != member.TaskStage:
	case source.revision == 0 || h.diskFull:
		state.Error = "there is nothing to restore, or no room for it"
	default:
		state.Token, state.Epoch = member.Token("token-"+strconv.Itoa(h.newID())), task.Epoch.After(task.Token)
		group := h.newGroup(state.Token)
		group.users, group.members = source.users, member.Peers{{ID: member.ID(0x100 + h.newID()), PeerURL: h.peerURL}}
		h.disk.staged = *state
		h.disk.stagedData = fakeData{life: h.newID(), hasWAL: true, of: group, member: group.members[0].ID, applied: source.revision}
	}
	h.workers.staging = state
	h.announceWork()
}

// installStaged spends the staged data.
func (h *fakeHome) installStaged(token member.Token) {
	if h.disk.staged.Token == token {
		h.disk.fakeData, h.disk.staged, h.workers.staging = h.disk.stagedData, member.TaskState{}, nil
		h.later(0, h.announceWork)
	}
}

// request is a person who asks for a restore or a recovery.
func (w *world) request(recovers bool) {
	w.edit(func(spec *fakeSpec) {
		spec.Backups.Request = member.Restore{ID: "request-" + strconv.Itoa(w.newID()), Recover: recovers, From: spec.Backups.To}
	})
	w.requests++
	w.logf("a person asks for %+v", w.store.spec.Backups.Request)
}
