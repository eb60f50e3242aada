package agent

import (
	"fmt"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdproc"
)

const (
	// idleWedgeLimit is how long etcd may neither answer nor work.
	idleWedgeLimit = 20 * time.Second
	// busyWedgeLimit is how long an etcd that once answered may work without answering.
	busyWedgeLimit = 15 * time.Minute
	// workingShare of a core is more than heartbeats take.
	workingShare = 0.05
	// maxCheckGap caps what one check adds, so that a machine that was suspended blames no etcd.
	maxCheckGap = 2 * checkPeriod
)

// wedgeDetector tells an etcd that is stuck from one that is slow.
type wedgeDetector struct {
	lastSeen     time.Time
	silent, idle time.Duration
	baseline     etcdproc.Effort
}

// observe is told of each check that etcd did not answer, and reports whether etcd is wedged.
func (w *wedgeDetector) observe(now time.Time, effort etcdproc.Effort) bool {
	if w.lastSeen.IsZero() {
		*w = wedgeDetector{lastSeen: now, baseline: effort}
		return false
	}
	gap := min(now.Sub(w.lastSeen), maxCheckGap)
	w.lastSeen, w.silent, w.idle = now, w.silent+gap, w.idle+gap
	if effort.ReadBytes > w.baseline.ReadBytes || float64(effort.CPU-w.baseline.CPU) > workingShare*float64(idleWedgeLimit) {
		w.idle, w.baseline = 0, effort
	}
	return w.idle >= idleWedgeLimit || w.silent >= busyWedgeLimit
}

// slowForGoodReason reports whether etcd is loading, replaying, looking for peers or defragmenting.
func (f *facts) slowForGoodReason() bool {
	return !f.answered || f.defragmenting || f.check.defragmenting
}

func (a *Agent) restartIfWedged(w *wedgeDetector) {
	f := a.known()
	if f.run == nil || f.check.answered || f.leaving {
		*w = wedgeDetector{}
		return
	}
	effort := f.run.process.Effort()
	if f.slowForGoodReason() && !effort.Frozen {
		*w = wedgeDetector{}
		return
	}
	if w.observe(time.Now(), effort) {
		cause := etcdproc.Exit{Fault: member.Wedged, Detail: fmt.Sprintf("etcd did not answer for %s, and was killed", w.silent.Round(time.Second))}
		a.ended(f.run, cause)
		f.run.process.Kill()
		*w = wedgeDetector{}
	}
}
