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
	gauge := func(name, help string, value float64) {
		to <- prometheus.MustNewConstMetric(prometheus.NewDesc("quorate_backup_"+name, help, nil, nil), prometheus.GaugeValue, value)
	}
	timestamp := func(name, help string, at time.Time) {
		if !at.IsZero() {
			gauge(name+"_timestamp_seconds", help, float64(at.UnixMilli())/1000)
		}
	}
	report := m.agent.Report()
	if !report.BacksUp {
		return
	}
	gauge("writer", "1 on the member that writes backups, and 0 on the others.", oneIf(report.Backup != nil))
	gauge("stalled", "1 for two minutes after the member gave the writing up for lack of progress.", oneIf(report.Stalled))
	if b := report.Backup; b != nil {
		gauge("failing", "1 while backups have a problem.", oneIf(b.Problem.Reason != ""))
		gauge("revision", "The last revision that can be restored.", float64(b.Latest.Revision))
		gauge("unstored_revisions", "How many revisions the member has that cannot be restored yet.", float64(max(0, report.StoreRevision-b.Latest.Revision)))
		gauge("forked", "1 while the store holds a history that competes with the cluster's.", oneIf(b.Fork != ""))
		gauge("verification_failed", "1 if the last verification failed.", oneIf(b.Verified.Error != ""))
		timestamp("current", "When the store was last known to hold every change.", b.CurrentAt)
		timestamp("snapshot", "When the newest snapshot was taken.", b.Snapshot.Time)
		timestamp("verification", "When the backups were last verified.", b.Verified.Time)
		if r := m.agent.known().run; r != nil && r.template.Backup != nil {
			gauge("interval_seconds", "backup.interval.", r.template.Backup.Interval.Seconds())
			gauge("snapshot_every_seconds", "backup.snapshotEvery.", r.template.Backup.SnapshotEvery.Seconds())
			gauge("verify_every_seconds", "backup.verifyEvery, or 0.", r.template.Backup.VerifyEvery.Seconds())
		}
	}
}
