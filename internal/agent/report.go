package agent

import (
	"context"
	"os"
	"slices"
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
	if differs(&report, &a.published) {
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
		Name: a.config.Name, CheckedAt: f.check.at,
		State: c.state, Fault: c.fault, Detail: c.detail, Turn: f.turn, Drained: stored.InMaintenance(now),
		Learner: f.status.Learner, Votes: f.votes(), Clientless: f.farewell == keptClientless,
		Disk: stored.Disk, HasData: stored.Spent || stored.Damage != nil, GrantedFor: age(stored.GrantedAt, now),
		Run: f.runID, ClusterID: stored.ClusterID, ID: stored.ID, Members: stored.Members,
		Leader: f.leader, Term: f.status.Term, Commit: f.status.Commit, Applied: f.status.Applied,
		HealthyFor: age(f.healthySince, now), LeaderFor: age(f.leaderSince, now),
		DBSize: f.status.DBSize, DBSizeInUse: f.status.DBSizeInUse, Alarms: f.status.Alarms, HostNotes: f.notes, BackupNotes: f.backupNotes(stored),
		Upkeep: f.upkeep(stored), Old: f.old, PlainPeer: f.run != nil && f.run.plainPeer,
	}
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

// differs reports whether a coordinator could act differently on the two. Indexes and sizes change
// all the time, and would wake it for nothing.
func differs(a, b *member.Report) bool {
	type essence struct {
		condition
		turn                      member.Turn
		disk                      member.DiskID
		run                       member.RunID
		revision                  member.Digest
		id, leader                member.ID
		term, record              uint64
		hasData, running, settled bool
		votes, clientless         bool
	}
	of := func(r *member.Report) essence {
		return essence{condition{r.State, r.Fault, r.Detail}, r.Turn, r.Disk, r.Run, r.Template, r.ID, r.Leader, r.Term, r.Record, r.HasData, r.Running, r.Redialled, r.Votes, r.Clientless}
	}
	return of(a) != of(b) || upkeepDiffers(a.Upkeep, b.Upkeep) || !slices.EqualFunc(a.Old, b.Old, func(a, b member.Report) bool { return !differs(&a, &b) }) ||
		backupEssenceOf(a) != backupEssenceOf(b) || !slices.Equal(a.Members, b.Members) || !slices.Equal(a.Alarms, b.Alarms)
}

func upkeepDiffers(a, b member.Upkeep) bool {
	// A first round of hashes that is never acted on would wake a whole fleet's coordinator for nothing.
	return a.StorageMinor != b.StorageMinor || a.DowngradeMinor != b.DowngradeMinor || a.Converting != b.Converting || a.Defragmenting != b.Defragmenting ||
		a.Hash != b.Hash && (a.Hash.Second || b.Hash.Second) ||
		a.Certificates.Issuance != b.Certificates.Issuance || a.Certificates.Unloaded != b.Certificates.Unloaded
}
