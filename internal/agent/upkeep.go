package agent

import (
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/internal/etcd/etcdlink"
)

const (
	// piledUp revisions are more than a quiet cluster gathers between two compactions.
	piledUp = 10_000
	// compactionPatience is three of kube-apiserver's rounds.
	compactionPatience = 15 * time.Minute
)

// lookAtClients keeps the last answer while the database cannot be read.
func (a *Agent) lookAtClients() {
	tenancy, err := dbfile.Tenancy(a.disk.Database())
	plaintext := a.gate.Plaintext()
	a.update(func(f *facts) {
		if f.plaintext = plaintext; err == nil {
			f.tenancy = tenancy
		}
	})
}

// compactions is when etcd's compacted revision was last seen to move.
type compactions struct {
	revision float64
	movedAt  time.Time
}

// lapsed reports whether history piles up with no one to compact it.
func (c *compactions) lapsed(template member.Template, metrics etcdlink.Metrics, now time.Time) bool {
	compacted := metrics.Sum("etcd_debugging_mvcc_compact_revision", nil)
	if compacted != c.revision || c.movedAt.IsZero() {
		c.revision, c.movedAt = compacted, now
	}
	history := metrics.Sum("etcd_debugging_mvcc_current_revision", nil) - max(0, compacted)
	return !template.Compacts() && history >= piledUp && (compacted <= 0 || now.Sub(c.movedAt) > compactionPatience)
}
