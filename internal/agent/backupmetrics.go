package agent

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// backupMetrics come from the one member that writes backups. Every member says whether there should be one.
type backupMetrics struct{ agent *Agent }

// Describe describes nothing, since which series there are depends on the member's part.
func (backupMetrics) Describe(chan<- *prometheus.Desc) {}

func (m backupMetrics) Collect(to chan<- prometheus.Metric) {
	report, backup := m.agent.Report(), series{to, "quorate_backup_"}
	if collectStandby(to, report); !report.BacksUp {
		return
	}
	backup.set("writer", "1 on the member that writes backups, and 0 on the others.", oneIf(report.Backup != nil))
	backup.set("stalled", "1 for two minutes after the member gave the writing up for lack of progress.", oneIf(report.Stalled))
	for i, b := range report.Stores() {
		store := []series{backup, {to, "quorate_second_backup_"}}[i]
		store.set("failing", "1 while backups have a problem.", oneIf(b.Problem.Reason != ""))
		store.set("revision", "The last revision that can be restored.", float64(b.Latest.Revision))
		store.set("unstored_revisions", "How many revisions the member has that cannot be restored yet.", float64(max(0, report.StoreRevision-b.Latest.Revision)))
		store.set("forked", "1 while the store holds a history that competes with the cluster's.", oneIf(b.Fork != ""))
		store.set("verification_failed", "1 if the last verification failed.", oneIf(b.Verified.Error != ""))
		store.timestamp("current", "When the store was last known to hold every change.", b.CurrentAt)
		store.timestamp("snapshot", "When the newest snapshot was taken.", b.Snapshot.Time)
		store.timestamp("verification", "When the backups were last verified.", b.Verified.Time)
	}
	if r := m.agent.known().run; report.Backup != nil && r != nil && r.template.Backup != nil {
		backup.set("interval_seconds", "backup.interval.", r.template.Backup.Interval.Seconds())
		backup.set("snapshot_every_seconds", "backup.snapshotEvery.", r.template.Backup.SnapshotEvery.Seconds())
		backup.set("verify_every_seconds", "backup.verifyEvery, or 0.", r.template.Backup.VerifyEvery.Seconds())
	}
}

// series are gauges whose names begin alike.
type series struct {
	to     chan<- prometheus.Metric
	prefix string
}

func (g series) set(name, help string, value float64) {
	g.to <- prometheus.MustNewConstMetric(prometheus.NewDesc(g.prefix+name, help, nil, nil), prometheus.GaugeValue, value)
}

func (g series) timestamp(name, help string, at time.Time) {
	if !at.IsZero() {
		g.set(name+"_timestamp_seconds", help, float64(at.UnixMilli())/1000)
	}
}
