package sim

import (
	"cmp"
	"errors"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// fakeDisk is all that a member stores.
type fakeDisk struct {
	// stored is nil while there is no such file.
	stored *lifecycle.Stored
	fakeData
	// staged is the task whose result is ready to start a new epoch on, and stagedData that result.
	staged     member.TaskState
	stagedData fakeData
	// copied is a standby's copy, and secrets what it has read.
	copied  catalog.Copy
	secrets archive.Secrets
}

// fakeData is etcd's part of a disk.
type fakeData struct {
	// life differs wherever the disk has forgotten that etcd ran on it, even if its ID does not.
	life   int
	hasWAL bool
	// of is the raft group that the data belongs to.
	of      *fakeEtcd
	member  member.ID
	members member.Peers
	// flushed is how much of what has been applied is in the database's file, where there are two sites.
	applied, flushed uint64
	term             uint64
	// format is as last applied, and storage is the minor version that the data has had since convertedAt.
	format      fakeFormat
	storage     int
	convertedAt time.Duration
	// bloat is the size of the database's free pages.
	bloat int64

	// unlinked is set while etcd runs on files that have been deleted.
	unlinked bool
	// These are damage that has yet to be found. rolledBackIn is a term.
	corrupt, altered bool
	rolledBackIn     uint64
}

func (d *fakeDisk) readable() bool { return d.hasWAL && !d.unlinked && !d.corrupt }

func (d *fakeDisk) state() *lifecycle.Stored { return cmp.Or(d.stored, &noState) }

var noState lifecycle.Stored

func (d *fakeDisk) generation() int64 { return d.state().Generation }

func (h *fakeHome) look() lifecycle.Looked {
	look := lifecycle.Looked{At: h.wall(), HasWAL: h.disk.hasWAL && !h.disk.unlinked, StateLost: h.disk.stored == nil, Unsaved: h.unsaved != nil, Free: 8 << 30}
	if look.HasWAL && h.disk.state().Former != nil {
		look.Returned = lifecycle.Found{ID: h.disk.member, ClusterID: h.group().id, Bytes: liveData}
	}
	return look
}

func (h *fakeHome) save() error {
	switch {
	case h.unsaved == nil:
	case h.diskFull:
		return errors.New("no space left on device")
	default:
		h.disk.stored, h.unsaved = h.unsaved, nil
	}
	return nil
}

func (h *fakeHome) setAside() {
	h.logf("%s sets its data aside", h.name)
	h.checkSetAside()
	h.dropData()
}

func (h *fakeHome) dropData() { h.disk.fakeData, h.claimChanged = fakeData{life: h.newID()}, false }
