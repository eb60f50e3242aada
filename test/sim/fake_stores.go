package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// sharedStore is one of the two backup stores that two sites share. A history in it has one snapshot and one piece of log.
type sharedStore struct {
	catalog.Catalog
	secrets archive.Secrets
	fences  map[member.HistoryID]int64
	finals  map[member.DemotionToken]bool
	claims  map[member.HistoryID]catalog.Claims
	// cut counts the spells in which each site cannot reach it, and lagging those in which it takes few writes.
	cut     [2]int
	lagging int
}

// storeNamed returns nil unless the site reaches it. Each site has its own first.
func (w *world) storeNamed(name member.StoreName) *sharedStore {
	if s := w.pair.stores[(w.site+slices.Index(member.StoreNames[:], name))%2]; s.cut[w.site] == 0 {
		return s
	}
	return nil
}

// reachable has the same order at both sites.
func (w *world) reachable() []*sharedStore {
	return slices.DeleteFunc(slices.Clone(w.pair.stores[:]), func(s *sharedStore) bool { return s.cut[w.site] > 0 })
}

func (w *world) endedBy(token member.Token) (by int64) {
	if w.pair == nil {
		return w.fences[token]
	}
	for _, s := range w.reachable() {
		by = max(by, s.fences[token.History()])
	}
	return by
}

func (s *sharedStore) fence(ended []member.HistoryID, by int64) {
	for _, id := range ended {
		s.fences[id] = max(s.fences[id], by)
	}
}

// extend carries a history's log on, or with gap begins it again at a snapshot.
func (s *sharedStore) extend(shelf *catalog.Shelf, revision int64, now time.Time, gap bool) {
	switch object := (archive.Object{Kind: archive.KindLog, Last: revision, UnixMilli: now.UnixMilli()}); {
	case len(shelf.Snapshots) == 0 || gap && revision >= shelf.End():
		object.Kind, object.First = archive.KindSnapshot, revision
		shelf.Snapshots, shelf.Log, shelf.Head.Snapshot, shelf.Head.Log = []archive.Object{object}, nil, shelf.Key(object), ""
	case revision > shelf.End():
		object.First = shelf.Snapshots[0].Last + 1
		shelf.Log, shelf.Head.Log = []archive.Object{object}, shelf.Key(object)
	}
	shelf.Head.At = now
}

// tendStores is the worker that writes backups.
func (h *fakeHome) tendStores() {
	if h.process != nil && h.up() {
		h.disk.flushed = h.disk.applied
	}
	duty, wrote := h.core.BackupDuty(h.wall()), h.workers.writing != nil
	if h.workers.writing, h.workers.second = nil, nil; duty != nil {
		h.workers.writing, h.workers.second = h.backUpTo(h.storeNamed("first"), duty), h.backUpTo(h.storeNamed("second"), duty)
	}
	if wrote || duty != nil {
		h.announceWork()
	}
}

func (h *fakeHome) backUpTo(s *sharedStore, duty *member.Task) *member.BackupReport {
	if s == nil {
		return &member.BackupReport{Problem: member.BackupProblem{Reason: member.BackupStoreFailing, Message: "it is down"}}
	}
	self := archive.SelfOf(duty.Token, duty.Epoch)
	if by := s.fences[self.ID]; by != 0 {
		return &member.BackupReport{EndedBy: by, Problem: member.BackupProblem{Reason: member.BackupFenced}}
	}
	if h.healthy() && (s.lagging == 0 || h.oneIn(30)) {
		shelf := s.Shelve(self.History)
		if shelf.Origin = self.Origin; len(shelf.Snapshots) == 0 || h.oneIn(60) {
			s.fence(s.Ended(self), self.Epoch)
		}
		s.extend(shelf, int64(h.disk.applied), h.wall(), h.oneIn(100))
		if shelf.Head.Demoted = false; duty.Epoch.Number >= s.secrets.Epoch.Number {
			s.secrets = archive.Secrets{Token: duty.Token, Epoch: duty.Epoch}
		}
	}
	report := &member.BackupReport{CurrentAt: h.wall()}
	if shelf := s.Find(self.History); shelf != nil {
		report.Snapshot, report.HasCredentials = shelf.Snapshots[0].Point(), true
	}
	return report
}

// settleDatabase is the agent's Settle.
func (h *fakeHome) settleDatabase() lifecycle.Result {
	if !h.up() {
		return lifecycle.Result{Err: errSilent}
	}
	h.disk.flushed = h.disk.applied
	return lifecycle.Result{Index: h.disk.flushed}
}

func (h *fakeHome) finishSiteTask(task member.Task) {
	running := h.workers.staging
	done := func(result member.TaskResult, err error) {
		if h.workers.staging != running {
			return
		}
		state := &member.TaskState{ID: task.ID, Done: true, TaskResult: result}
		if err != nil {
			state.Error = err.Error()
		}
		if h.workers.staging = state; state.Token != "" {
			h.disk.staged = *state
		}
		h.announceWork()
		h.later(15*time.Second, func() {
			if h.workers.staging == state && state.Token == "" {
				h.workers.staging = nil
				h.announceWork()
			}
		})
	}
	switch task.Kind {
	case member.TaskCheckDemotion:
		done(h.checkDemotion(task))
	case member.TaskHandOver:
		done(h.handOver(task))
	case member.TaskClaim:
		h.claim(task, done)
	case member.TaskInstall:
		done(h.install(task))
	default:
		done(member.TaskResult{}, nil)
	}
}

func (h *fakeHome) checkDemotion(task member.Task) (result member.TaskResult, _ error) {
	if result.Stores = slices.DeleteFunc(slices.Clone(task.Demotion.Stores), func(name member.StoreName) bool { return h.storeNamed(name) == nil }); len(result.Stores) == 0 {
		return result, errSilent
	}
	return result, nil
}

// handOver reads the database's file, which may lack what its etcd had applied.
func (h *fakeHome) handOver(task member.Task) (result member.TaskResult, _ error) {
	self, last := archive.HistoryOf(task.Token, task.Epoch), int64(h.disk.flushed)
	if h.process != nil || !h.disk.readable() || h.disk.state().Grant == nil || h.disk.state().Grant.Token != task.Token {
		return result, errors.New("the database cannot be opened")
	}
	for i, name := range task.Demotion.Stores {
		s := h.storeNamed(name)
		if s == nil || s.Find(self) == nil || s.Find(self).End() > last {
			if i == 0 {
				return result, errors.New("the store is down, or ahead of the database")
			}
			continue
		}
		s.extend(s.Find(self), last, h.wall(), false)
		if s.Find(self).Head.Demoted = true; i == 0 {
			result.Handover = member.Handover{Lineage: self.Lineage, Epoch: self.Epoch, History: self.ID, Revision: last, Proof: fmt.Sprintf("%08d", h.newID())}.Token()
			s.finals[result.Handover] = true
		}
	}
	return result, nil
}

// succeeded reports whether a store has fenced the home's epoch.
func (h *fakeHome) succeeded() bool {
	grant := h.disk.state().Grant
	return h.pair != nil && grant != nil && slices.ContainsFunc(h.pair.stores[:], func(s *sharedStore) bool { return s.fences[grant.Token.History()] != 0 })
}
