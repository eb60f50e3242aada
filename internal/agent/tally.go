package agent

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// tally has a worker add up the database, for a full quota's message and for metrics by prefix.
func (a *Agent) tally(ctx context.Context) {
	var last time.Time
	for wasFull := false; sleep(ctx, lifecycle.CheckPeriod); {
		a.mu.Lock()
		report, r := a.published, a.facts.run
		a.mu.Unlock()
		if r == nil || !report.Healthy() {
			continue
		}
		full := slices.Contains(report.Alarms, member.AlarmNoSpace)
		pause, wanted := keyspace.TallyPause(&report, r.template)
		if !wanted && !last.IsZero() {
			a.update(func(f *facts) { f.grown, f.prefixes = member.Growth{}, nil })
			last = time.Time{}
		}
		if !wanted || time.Since(last) < pause && full == wasFull {
			continue
		}
		use := a.tallyOnce(ctx, r.template)
		last, wasFull = time.Now(), full
		a.update(func(f *facts) {
			if f.grown, f.prefixes = (member.Growth{}), keyspace.Largest(use.Tree, r.template.PrefixMetrics); full {
				f.grown = use.Grown
			}
		})
	}
}

func (a *Agent) tallyOnce(ctx context.Context, template member.Template) member.SpaceUse {
	inquiry := &member.Inquiry{Span: member.Span{Prefix: true}, Depth: 2, Limit: template.PrefixMetrics}
	task := member.Task{ID: member.Random[string](), Kind: member.TaskUsage, Wait: true, Template: template, Inquiry: inquiry}
	for ctx.Err() == nil {
		state, err := a.backups.Do(ctx, job.Job{Task: task})
		if state.Usage != nil {
			return *state.Usage
		} else if err != nil || state.Done {
			a.log.Warn("the database could not be added up by prefix", "error", state.Error, "refusal", err)
			break
		}
	}
	return member.SpaceUse{}
}

type prefixMetrics struct{ agent *Agent }

// Describe describes nothing, since the prefixes come and go.
func (prefixMetrics) Describe(chan<- *prometheus.Desc) {}

func (m prefixMetrics) Collect(to chan<- prometheus.Metric) {
	for _, holding := range m.agent.known().prefixes {
		gauge := func(name, help string, value int64) {
			to <- prometheus.MustNewConstMetric(prometheus.NewDesc("quorate_prefix_"+name, help, []string{"prefix"}, nil), prometheus.GaugeValue, float64(value), holding.Prefix.String())
		}
		gauge("keys", "Keys under the prefix.", holding.Keys)
		gauge("live_bytes", "Bytes of those keys and their values.", holding.LiveBytes)
		gauge("history_bytes", "Bytes of their earlier versions.", holding.HistoryBytes)
	}
}
