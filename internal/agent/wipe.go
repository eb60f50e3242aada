package agent

import (
	"context"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
)

// wipeDetector waits for a second look, so that nothing is written into a directory while it is being removed.
type wipeDetector struct{ suspected bool }

// tendDisk keeps the state file true, and notices a disk that is wiped under a running etcd, which
// would otherwise go on voting from files that no longer exist.
func (a *Agent) tendDisk(ctx context.Context, w *wipeDetector) {
	wiped, stateLost := a.disk.Wiped(), a.disk.StateLost()
	confirmed := w.suspected
	w.suspected = wiped || stateLost
	switch stored := a.disk.State(); {
	case w.suspected && !confirmed:
	case wiped:
		if a.busy.try() {
			go a.abandonWipedDisk(ctx)
		}
	case stored.Grant != nil && !stored.Spent && a.disk.HasData():
		a.store(func(s *disk.State) { s.Spent = s.Disk == stored.Disk })
	case stateLost && stored.Damage == nil:
		_ = a.disk.Update(func(*disk.State) {}) // Tried again at the next check.
	default:
		_ = a.disk.Save() // Likewise; the first failure was logged.
	}
}

func (a *Agent) abandonWipedDisk(ctx context.Context) {
	defer a.done()
	a.log.Error("the data directory was wiped; this member can return only under a new ID")
	// Its vote is worth nothing, so it takes no turn. Its clients still get to move in good order.
	a.update(func(f *facts) { f.leaving = true })
	if err := a.handOffIfLeader(ctx); err != nil {
		a.log.Warn("no hand-off", "error", err)
	}
	a.stopGracefully(ctx)
	if err := a.startAfresh(); err != nil {
		a.log.Error("the disk cannot be used again", "error", err)
	}
}

// startAfresh leaves an empty disk with a new ID. etcd must not be running.
func (a *Agent) startAfresh() error {
	superseded := a.disk.State().SupersededBy != 0
	err := a.disk.SetAside()
	a.update(func(f *facts) {
		f.halted = f.halted && (!superseded || f.terminating)
		f.runID, f.trouble, f.failures, f.status = member.Random[member.RunID](), nil, 0, etcdlink.Status{}
	})
	return err
}
