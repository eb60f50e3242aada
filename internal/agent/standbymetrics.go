package agent

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"quorate.dev/quorate/internal/core/member"
)

// collectStandby adds the series that each member of a standby has.
func collectStandby(to chan<- prometheus.Metric, report *member.Report) {
	r, standby := report.Standby, series{to, "quorate_standby_"}
	if r == nil {
		return
	}
	revisions, behind := r.Lag(time.Now())
	standby.set("has_copy", "1 once the member has a copy of the primary's data.", oneIf(r.HasCopy))
	standby.set("failing", "1 while the member cannot follow, or its copy differs from the primary.", oneIf(r.Problem.Reason != ""))
	standby.set("revision", "The last revision in the copy.", float64(r.Copy.Revision))
	standby.set("lag_revisions", "How many more revisions the stores have.", float64(revisions))
	standby.set("lag_seconds", "The age of the first of those or, if the primary is not heard, the time since it was.", behind.Seconds())
	standby.set("delay_seconds", "standby.delay.", r.Delay.Seconds())
	standby.set("primary_silent", "1 while the primary writes to no store that can be read. An idle one does.",
		oneIf(r.Pulse != member.PulseActive && r.Pulse != member.PulseIdle))
	standby.timestamp("heard", "When the primary last wrote to a store.", r.HeardAt)
	standby.timestamp("proven", "When the copy was last found to have the primary's hash.", r.Proven.Time)
}
