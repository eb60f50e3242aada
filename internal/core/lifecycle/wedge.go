package lifecycle

import (
	"fmt"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/pace"
)

const (
	// idleWedgeLimit is how long etcd may neither answer nor work.
	idleWedgeLimit = 20 * time.Second
	// busyWedgeLimit is how long an etcd that once answered may work without answering.
	busyWedgeLimit = 15 * time.Minute
	// workingShare of a core is more than heartbeats take.
	workingShare = 0.05
	// maxCheckGap caps what one check adds, so that a machine that was suspended blames no etcd.
	maxCheckGap = 2 * CheckPeriod
)

// wedgeDetector tells an etcd that is stuck from one that is slow.
type wedgeDetector struct {
	lastSeen     time.Time
	silent, idle time.Duration
	baseline     Effort
}

// observe is told of each check that etcd did not answer, and reports whether etcd is wedged.
func (w *wedgeDetector) observe(now time.Time, effort Effort) bool {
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

func (m *Member) killIfWedged(effort Effort) {
	p := m.etcd
	// Loading, replaying, looking for peers and defragmenting may take any time.
	excused := (p.phase != Answering || p.check.copying) && !effort.Frozen
	if m.speed.pace.Sync >= pace.StrainedSync && !effort.Frozen { // It waits for its disk, as the next etcd would.
		p.wedge.idle = 0
	}
	if p.check.answered || m.leaving() || excused {
		p.wedge = wedgeDetector{}
	} else if p.wedge.observe(m.now, effort) {
		_ = m.fail(Exit{Fault: member.Wedged, Detail: fmt.Sprintf("etcd did not answer for %s, and was killed", p.wedge.silent.Round(time.Second))})
		m.stop(Kill)
	}
}
