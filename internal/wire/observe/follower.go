package observe

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	// maxRedial is the longest between two tries of an agent that has been away for long.
	maxRedial = 3 * time.Second
	// reconnectGrace is how long a report outlives its connection, so that one lost packet is no news.
	reconnectGrace = 300 * time.Millisecond
	// lateness is how long after its period an agent's answer is overdue.
	lateness = time.Second
	// pollFloor keeps an agent that answers every long poll at once from costing a core.
	pollFloor = 10 * time.Millisecond
)

// follower keeps up with one agent.
type follower struct {
	name    member.Name
	agent   agentapi.Agent
	period  time.Duration
	changed func()
	stop    context.CancelFunc

	mu       sync.Mutex
	sighting Sighting
	asked    bool
	// updates counts sightings, so that a slow answer never replaces a later one.
	updates uint64
	// hangUp ends the long poll in progress.
	hangUp context.CancelFunc
}

func (f *follower) start(pace *rate.Limiter) {
	ctx, stop := context.WithCancel(context.Background())
	f.stop = stop
	go func() {
		if pace.Wait(ctx) == nil {
			f.run(ctx)
		}
	}()
}

func (f *follower) run(ctx context.Context) {
	line, lastHeard := f.agent.Line(), time.Now()
	defer line.Close()
	for {
		report := f.ask(ctx, line, agentapi.Report, agentapi.ReportQuery{})
		if ctx.Err() != nil {
			return
		}
		f.record(report, nil)
		if report != nil {
			f.poll(ctx, line, report.Sequence)
			lastHeard = time.Now()
			updates := f.count()
			time.AfterFunc(reconnectGrace, func() { f.record(nil, &updates) })
		}
		line.Close() // Another member may have answered.
		if !sleep(ctx, min(maxRedial, redialEvery/2+time.Since(lastHeard)/8)) {
			return
		}
	}
}

// poll records each change, and the figures of each period, until the connection fails.
func (f *follower) poll(ctx context.Context, line *agentapi.Line, sequence uint64) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	f.mu.Lock()
	f.hangUp = hangUp
	f.mu.Unlock()
	for {
		began := time.Now()
		report := f.ask(ctx, line, agentapi.NextReport, agentapi.ReportQuery{After: sequence, Within: f.period})
		if report == nil {
			return
		}
		f.record(report, nil)
		sequence = report.Sequence
		time.Sleep(pollFloor - time.Since(began))
	}
}

// expect has the agent asked if it lets its period pass. One that is known to be away is left to run,
// which is dialling it.
func (f *follower) expect(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if updates := f.updates; f.sighting.Report != nil {
		time.AfterFunc(time.Until(f.sighting.At.Add(f.period+lateness)), func() { f.refresh(ctx, updates) })
	}
}

// refresh finds an agent that hangs, and gets the figures of one that holds a poll for longer than the period.
func (f *follower) refresh(ctx context.Context, updates uint64) {
	if f.count() != updates {
		return
	}
	if report := f.ask(ctx, f.agent, agentapi.Report, agentapi.ReportQuery{}); report != nil {
		f.record(report, &updates)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hangUp != nil && f.updates == updates {
		f.hangUp()
	}
}

func (f *follower) ask(ctx context.Context, way agentapi.Way, route agentapi.Route[agentapi.ReportQuery, member.Report], query agentapi.ReportQuery) *member.Report {
	// A whole report in this frame would double the stack of each of a fleet's followers.
	report, err := agentapi.Route[agentapi.ReportQuery, *member.Report](route).Call(ctx, way, query)
	// An address may have passed to another member.
	if err != nil || report == nil || report.Name != f.name {
		return nil
	}
	return report
}

// record stores a report, or that there is none. With ifUpdates, it does so only if nothing else has
// been recorded since that count.
func (f *follower) record(report *member.Report, ifUpdates *uint64) {
	f.mu.Lock()
	if ifUpdates != nil && *ifUpdates != f.updates {
		f.mu.Unlock()
		return
	}
	old := f.sighting.Report
	news := !f.asked || (old == nil) != (report == nil) || old != nil && (old.Sequence != report.Sequence || old.Run != report.Run)
	f.sighting.Report, f.asked = report, true
	if f.updates++; report != nil {
		f.sighting.At = time.Now()
	}
	f.mu.Unlock()
	if news {
		f.changed()
	}
}

func (f *follower) count() (updates uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.updates
}

func (f *follower) latest() (sighting Sighting, asked bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sighting, f.asked
}
