package agent

import (
	"context"
	"os"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// Report is the member as of the last check. It costs etcd nothing.
func (a *Agent) Report() *member.Report { return a.update(func(*facts) {}) }

// NextReport returns once the report's sequence differs from the given one, or ctx ends.
func (a *Agent) NextReport(ctx context.Context, after uint64) *member.Report {
	for {
		a.mu.Lock()
		changed := a.changed
		a.mu.Unlock()
		if report := a.Report(); report.Sequence != after || ctx.Err() != nil {
			return report
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Note changes what the hosts platform adds to the report.
func (a *Agent) Note(change func(*member.HostNotes)) {
	a.update(func(f *facts) { change(&f.notes) })
}

func (a *Agent) serveReport(ctx context.Context, query agentapi.ReportQuery) (member.Report, error) {
	if query.Fresh {
		var group sync.WaitGroup
		group.Go(func() { a.checkOld(ctx) })
		a.check(ctx)
		group.Wait()
	}
	return a.withDataRevision(a.Report(), query.Fresh), nil
}

func (a *Agent) serveNextReport(ctx context.Context, query agentapi.ReportQuery) (member.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, query.Hold())
	defer cancel()
	return a.withDataRevision(a.NextReport(ctx, query.After), false), nil
}

func (a *Agent) known() facts {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.facts
}

// update changes the facts, and publishes what follows from them.
func (a *Agent) update(change func(*facts)) *member.Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.facts)
	report := a.describe(time.Now())
	report.Sequence = a.published.Sequence
	if report.HasNewsOver(&a.published) {
		report.Sequence++
		close(a.changed)
		a.changed = make(chan struct{})
	}
	if report.State != a.published.State || report.Fault != a.published.Fault {
		a.log.Info("the member is "+string(report.State), "detail", report.Detail)
	}
	a.published = report
	return &report
}

func (a *Agent) describe(now time.Time) member.Report {
	f, stored := &a.facts, a.disk.State()
	c := f.condition(stored, a.gate.IsOpen())
	f.note(c.state, now)
	report := member.Report{
		Name: a.config.Name, Capabilities: member.Capabilities, CheckedAt: f.check.at, State: c.state, Fault: c.fault, Detail: c.detail, Turn: f.turn, Drained: stored.InMaintenance(now), Votes: f.votes(), Clientless: f.farewell == keptClientless, HealthyFor: age(f.healthySince, now), HostNotes: f.notes, Old: f.old,
		Raft:     member.Raft{Learner: f.status.Learner, ClusterID: stored.ClusterID, ID: stored.ID, Members: stored.Members, Leader: f.leader, Term: f.status.Term, Commit: f.status.Commit, Applied: f.status.Applied, LeaderFor: age(f.leaderSince, now)},
		OnDisk:   member.OnDisk{Disk: stored.Disk, HasData: stored.Spent || stored.Damage != nil, GrantedFor: age(stored.GrantedAt, now)},
		Process:  member.Process{Run: f.runID, PlainPeer: f.run != nil && f.run.plainPeer},
		Database: member.Database{DBSize: f.status.DBSize, DBSizeInUse: f.status.DBSizeInUse, Alarms: f.status.Alarms},
	}
	f.addDatabase(&report, stored)
	f.addBackups(&report, stored)
	if f.turnDetail != "" && c.state != member.Failed {
		report.Detail = f.turnDetail
	}
	if m := stored.Maintenance; c.state == member.Maintenance && m != nil && !m.Until.IsZero() && report.Detail == "" {
		report.Detail = "drained until " + m.Until.UTC().Format(time.RFC3339)
	}
	if stored.Grant != nil {
		report.Token = stored.Grant.Token
	}
	template := a.template()
	if f.run != nil {
		template = &f.run.template
		report.Running, report.StartedAt, report.Usage = true, f.run.process.StartedAt, f.usage
		report.Redialled = c.state == member.Serving && age(f.servingSince, now) >= f.run.settleAfter
	}
	if template != nil {
		report.Template, report.Version = template.Digest(), template.Version
	}
	if f.answered {
		report.Version = f.status.Version
	}
	if a.onHosts() {
		report.AgentPID, report.DataDir = os.Getpid(), a.config.DataDir
		if f.run != nil {
			report.EtcdPID = f.run.process.PID()
		}
	}
	return report
}
