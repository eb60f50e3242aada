package observe

import (
	"context"
	"sync"
	"time"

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
	// beatsPerPeriod is at how many moments of a period figures arrive. Waking for a report costs more than reading it.
	beatsPerPeriod = 60
)

// follower keeps up with one agent.
type follower struct {
	name    member.Name
	agent   agentapi.Agent
	line    *agentapi.Line
	period  time.Duration
	limits  limits
	changed func()
	stop    context.CancelFunc

	mu       sync.Mutex
	sighting Sighting
	asked    bool
	// updates counts sightings, so that a slow answer never replaces a later one.
	updates uint64
	// overdue is expect's timer. Any sighting stops it, so that it wakes nothing while the agent is punctual.
	overdue *time.Timer
}

func (f *follower) start() {
	ctx, cancel := context.WithCancel(context.Background())
	f.line = f.agent.Line()
	f.stop = func() {
		cancel()
		f.line.Close()
	}
	go func() {
		if f.limits.handshakes.Wait(ctx) == nil {
			f.run(ctx)
		}
	}()
}

func (f *follower) run(ctx context.Context) {
	lastHeard := time.Now()
	defer f.line.Close()
	for report := f.ask(ctx); ctx.Err() == nil; {
		f.record(report, nil)
		keepReport := func() bool { return false }
		if report != nil {
			f.poll(ctx, report.Sequence)
			lastHeard = time.Now()
			updates := f.count()
			keepReport = time.AfterFunc(reconnectGrace, func() { f.record(nil, &updates) }).Stop
		}
		f.line.Close() // Another member may have answered.
		sleep(ctx, min(maxRedial, redialEvery/2+time.Since(lastHeard)/8))
		report = f.redial(ctx, keepReport)
	}
}

func (f *follower) ask(ctx context.Context) *member.Report {
	return f.own(f.line.Ask(ctx, agentapi.Report, agentapi.ReportQuery{}))
}

// redial takes a turn only for an agent that listens, so that lost machines hold up no others. It calls queued if
// it has to wait for one, which is no fault of the agent's.
func (f *follower) redial(ctx context.Context, queued func() bool) *member.Report {
	if f.line.Dial(ctx) != nil {
		return nil
	}
	if !f.limits.handshakes.Allow() {
		queued()
		f.line.Close() // The agent would not wait that long for a handshake.
		if f.limits.handshakes.Wait(ctx) != nil {
			return nil
		}
	}
	return f.ask(ctx)
}

// poll records each change, and the figures of each period, until the connection fails.
func (f *follower) poll(ctx context.Context, sequence uint64) {
	for {
		began := time.Now()
		due := began.Add(f.period).Truncate(f.period / beatsPerPeriod)
		report := f.own(f.line.Ask(ctx, agentapi.NextReport, agentapi.ReportQuery{After: sequence, Within: due.Sub(began)}))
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
		f.overdue = time.AfterFunc(time.Until(f.sighting.At.Add(f.period+lateness)), func() { f.refresh(ctx, updates) })
	}
}

// refresh finds an agent that hangs, and gets the figures of one that holds a poll for longer than the period.
func (f *follower) refresh(ctx context.Context, updates uint64) {
	// A stall of this process makes every agent overdue. Their answers are read while this waits for a place.
	if f.limits.refreshes.Acquire(ctx, 1) != nil {
		return
	}
	defer f.limits.refreshes.Release(1)
	if f.count() != updates {
		return
	}
	answer, err := agentapi.Report.Call(ctx, f.agent, agentapi.ReportQuery{})
	if report := f.own(&answer, err); report != nil {
		f.record(report, &updates)
	} else if f.count() == updates {
		f.line.Close()
	}
}

// own is nil unless this member has answered. An address may have passed to another.
func (f *follower) own(report *member.Report, err error) *member.Report {
	if err != nil || report.Name != f.name {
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
	if f.overdue != nil {
		f.overdue.Stop()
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
