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
	// second is as writing, where there are two sites.
	second    *member.BackupReport
	following fakeFollower
}

// fakeBackups is the backup store.
type fakeBackups struct {
	revision uint64
	users    member.Digest
}

// fakeFences has the epochs that records in the store have ended, and by which.
type fakeFences map[member.Token]int64

func (h *fakeHome) announceWork() {
	if h.workers.staging == nil && h.disk.staged.Token != "" {
		h.workers.staging = new(h.disk.staged)
	}
	h.step(lifecycle.WorkersChanged{BackupNotes: member.BackupNotes{Backup: h.workers.writing, SecondBackup: h.workers.second, Standby: h.workers.following.report, Staging: h.workers.staging}})
}

func (h *fakeHome) tendBackups() {
	duty := h.core.BackupDuty(h.wall())
	writes := duty != nil
	if writes && h.fences[duty.Token] != 0 {
		h.workers.writing = &member.BackupReport{EndedBy: h.fences[duty.Token]}
		h.announceWork()
		return
	}
	if writes && h.healthy() && h.group() == h.etcd {
		h.backups = fakeBackups{h.disk.applied, h.etcd.users}
		for _, ended := range duty.Epoch.Former {
			h.storeFence(ended, duty.Epoch.Number)
		}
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
			if h.workers.staging == running && h.pair != nil {
				h.finishSiteTask(task)
			} else if h.workers.staging == running {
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
	if task.Restore.Recover && (h.core.FitFor(task) || task.Spare == member.OwnData) && h.disk.readable() && h.disk.applied >= source.revision {
		source = fakeBackups{h.disk.applied, h.group().users}
	}
	switch {
	case task.Kind != member.TaskStage:
	case source.revision == 0 || h.diskFull:
		state.Error = "there is nothing to restore, or no room for it"
		h.later(15*time.Second, func() { // The task is forgotten, so that a founding tries again.
			if h.workers.staging == state && task.Token == "" {
				h.workers.staging = nil
				h.announceWork()
			}
		})
	default:
		state.Token, state.Epoch = member.Token("token-"+strconv.Itoa(h.newID())), task.Epoch.After(task.Token)
		if task.Token == "" {
			state.Epoch, state.Inheritance.Mark = member.Epoch{}, member.Digest(task.Restore.Credentials)
		}
		group := h.newGroup(state.Token)
		group.restored = h.store.spec.Auth.Enabled && h.since(h.usersChangedAt) > 4*longestDelay
		group.users, group.members = source.users, member.Peers{{ID: member.ID(0x100 + h.newID()), PeerURL: h.peerURL}}
		h.disk.staged = *state
		h.disk.stagedData = fakeData{life: h.newID(), hasWAL: true, of: group, member: group.members[0].ID, applied: source.revision}
	}
	h.workers.staging = state
	h.announceWork()
}

func (h *fakeHome) findStaged() member.Token {
	if shown := h.workers.staging; shown != nil && shown.Token != "" && shown.Token != h.disk.staged.Token {
		h.workers.staging = nil
		h.later(0, h.announceWork)
	}
	return h.disk.staged.Token
}

// installStaged spends the staged data.
func (h *fakeHome) installStaged(token member.Token) {
	if h.disk.staged.Token == token {
		h.disk.fakeData, h.disk.staged, h.workers.staging = h.disk.stagedData, member.TaskState{}, nil
		h.later(0, h.announceWork)
	}
}

// seedFromBackup has the cluster founded on the backups of one that is gone.
func (w *world) seedFromBackup() {
	spec := &w.store.spec
	spec.Backups.Initial = member.Restore{From: member.Place{URL: "the store"}, Credentials: pick(w, "", member.InheritCredentials)}
	w.backups.revision, w.requests = 1, 1
}

// request is a person who asks for a restore or a recovery.
func (w *world) request(recovers bool) {
	w.edit(func(spec *fakeSpec) {
		spec.Backups.Request = member.Restore{ID: "request-" + strconv.Itoa(w.newID()), Recover: recovers, From: spec.Backups.To}
	})
	w.requests++
	w.logf("a person asks for %+v", w.store.spec.Backups.Request)
}

// fence is a successor that somebody has founded elsewhere, from the store alone.
func (h *fakeHome) fence() {
	if record := h.store.Founding; record != nil && h.backups.revision > 0 && !h.store.adopting() {
		h.storeFence(record.Token, record.Epoch.Number+1)
		h.etcd.fenced = true
	}
}

// fenceWhileDown leaves no writer to find the fence, and no peer to tell of it.
func (h *fakeHome) fenceWhileDown() {
	for _, o := range h.homes {
		o.diskFull = true
		o.crash()
		o.after(min(3*time.Minute, stormLength-h.now), func() { o.diskFull = false })
	}
	h.fence()
}

func (w *world) storeFence(token member.Token, by int64) {
	if w.fences[token] == 0 {
		w.fencedAt[token] = w.now
	}
	w.fences[token] = by
}

// unfence is `quorate backup unfence`.
func (w *world) unfence() {
	token := w.store.Founding.Token
	delete(w.fences, token)
	for _, h := range w.homesThat(func(h *fakeHome) bool { return h.answers(0) && h.disk.state().SupersededBy != 0 && h.group() == w.etcd }) {
		w.logf("a person lifts the fence on %s", h.name)
		h.obey(member.LiftOrder{Token: token}, func(error) {})
	}
}
