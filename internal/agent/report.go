package agent

import (
	"context"
	"os"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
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

func (a *Agent) serveReport(ctx context.Context, query agentapi.ReportQuery) (member.Report, error) {
	if query.Fresh {
		a.checkAll(ctx)
	}
	return a.withDataRevision(a.Report(), query.Fresh), nil
}

// withDataRevision reads the disk, which answers where etcd cannot.
func (a *Agent) withDataRevision(report *member.Report, fresh bool) member.Report {
	if report.HasData && (fresh || !report.Healthy()) {
		report.DataRevision, _, _ = dbfile.File(a.disk.Database())
	}
	report.SetAsides, report.SetAsideBytes = a.disk.SetAsides()
	return *report
}

// update changes the facts, and publishes what follows from them.
func (a *Agent) update(change func(*facts)) *member.Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.facts)
	return a.publish()
}

// publish completes the lifecycle's report, and wakes whoever waits for news. The caller holds mu.
func (a *Agent) publish() *member.Report {
	f, last, report := &a.facts, &a.published, a.member.Report(time.Now())
	report.Sequence, report.HostNotes, report.Certificates, report.Usage = last.Sequence, f.notes, f.certificates, f.usage
	report.Tenancy, report.Plaintext, report.Uncompacted = f.tenancy, f.plaintext, f.uncompacted
	report.Grown = f.grown
	report.Certificates.Unloaded = f.run != nil && f.run.trust != f.certificates.Trust
	if a.gate.RefusedWithin(time.Minute) {
		report.RefusesAt = a.gate.Limit()
	}
	if a.config.Template == nil {
		if report.AgentPID, report.DataDir = os.Getpid(), a.config.DataDir; f.run != nil && report.Running {
			report.EtcdPID = f.run.process.PID()
		}
	}
	if report.HasNewsOver(last) {
		report.Sequence++
		close(a.changed)
		a.changed = make(chan struct{})
		a.dutyNow.send()
	}
	if report.State != last.State || report.Fault != last.Fault || report.Votes != last.Votes {
		a.log.Info("the member is "+string(report.State), "votes", report.Votes || report.Healthy(), "fault", report.Fault, "detail", report.Detail)
	}
	*last = *report
	return report
}
