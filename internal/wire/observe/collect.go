// Package observe collects agents' reports.
package observe

import (
	"context"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// redialEvery is how often an agent that does not answer is tried while a change is awaited.
const redialEvery = 100 * time.Millisecond

// Freshness says how recent reports must be.
type Freshness bool

// The kinds of freshness.
const (
	// Cached reports cost etcd nothing, and are as old as the agent's last check.
	Cached Freshness = false
	// Fresh reports are checked against etcd after the request arrives. Steps are planned on these.
	Fresh Freshness = true
)

// Collect asks every agent at once. An entry is nil where the agent did not answer in time.
func Collect(ctx context.Context, agents []agentapi.Agent, freshness Freshness) []*member.Report {
	reports := make([]*member.Report, len(agents))
	var group sync.WaitGroup
	for i, agent := range agents {
		group.Go(func() {
			if report, err := agentapi.Report.Call(ctx, agent, agentapi.ReportQuery{Fresh: bool(freshness)}); err == nil {
				reports[i] = &report
			}
		})
	}
	group.Wait()
	return reports
}

// AwaitChange returns when some agent has more to say than its entry of seen, or stops or starts
// answering, or when the limit has passed.
func AwaitChange(ctx context.Context, agents []agentapi.Agent, seen []*member.Report, limit time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A deadline would look like a dead connection to the pool.
	defer time.AfterFunc(limit, cancel).Stop()
	for i, agent := range agents {
		go func() {
			defer cancel()
			if seen[i] != nil {
				_, _ = agentapi.NextReport.Call(ctx, agent, agentapi.ReportQuery{After: seen[i].Sequence})
				return
			}
			// Agents that start together miss each other by milliseconds.
			for pause := redialEvery / 16; sleep(ctx, pause); pause = min(2*pause, redialEvery) {
				if _, err := agentapi.Report.Call(ctx, agent, agentapi.ReportQuery{}); err == nil {
					return
				}
			}
		}()
	}
	<-ctx.Done()
}
