package observe

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"quorate.dev/quorate/internal/agentapi"
	"quorate.dev/quorate/internal/member"
)

const (
	// maxRedial is the longest between two tries of an agent that has been away for long.
	maxRedial = 3 * time.Second
	// reconnectGrace is how long a report outlives its connection, so that one lost packet is no news.
	reconnectGrace = 300 * time.Millisecond
	// pollFloor keeps an agent that answers every long poll at once from costing a core.
	pollFloor = 10 * time.Millisecond
)

// follower keeps up with one agent.
type follower struct {
	name    member.Name
	agent   agentapi.Agent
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
	lastHeard := time.Now()
	for {
		report := f.ask(ctx, agentapi.Report, 0)
		if ctx.Err() != nil {
			return
		}
		f.record(report, nil)
		if report != nil {
			f.poll(ctx, report.Sequence)
			lastHeard = time.Now()
			_, updates := f.state()
			time.AfterFunc(reconnectGrace, func() { f.record(nil, &updates) })
		}
		if !sleep(ctx, min(maxRedial, redialEvery/2+time.Since(lastHeard)/8)) {
			return
		}
	}
}

// poll records each change until the connection fails.
func (f *follower) poll(ctx context.Context, sequence uint64) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	f.mu.Lock()
	f.hangUp = hangUp
	f.mu.Unlock()
	for {
		began := time.Now()
		report := f.ask(ctx, agentapi.NextReport, sequence)
		if report == nil {
			return
		}
		f.record(report, nil)
		sequence = report.Sequence
		time.Sleep(pollFloor - time.Since(began))
	}
}

// refresh renews the figures that change with no new sequence, and finds an agent that hangs.
// One that is known to be away is left to run, which is dialling it.
func (f *follower) refresh(ctx context.Context) {
	connected, updates := f.state()
	if !connected {
		return
	}
	if report := f.ask(ctx, agentapi.Report, 0); report != nil {
		f.record(report, &updates)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hangUp != nil {
		f.hangUp()
	}
}

func (f *follower) ask(ctx context.Context, route agentapi.Route[agentapi.ReportQuery, member.Report], after uint64) *member.Report {
	report, err := route.Call(ctx, f.agent, agentapi.ReportQuery{After: after})
	// An address may have passed to another member.
	if err != nil || report.Name != f.name {
		return nil
	}
	return &report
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

func (f *follower) state() (connected bool, updates uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sighting.Report != nil, f.updates
}

func (f *follower) latest() (sighting Sighting, asked bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sighting, f.asked
}
