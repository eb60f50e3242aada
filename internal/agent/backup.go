package agent

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"quorate.dev/quorate/internal/agent/backups"
	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

const (
	// peerPoll is the longest that an agent goes without hearing of its peers' epochs and backups.
	peerPoll = 5 * time.Second
	// peerPause keeps peers whose reports keep changing from costing much.
	peerPause = 50 * time.Millisecond
	// stumbleLimit is how long a member that is not healthy goes on writing backups.
	stumbleLimit = 5 * time.Second
)

// backupState is the agent's part in backups and restores.
type backupState struct {
	*backups.Duty

	mu sync.Mutex
	// peers are the reports last read, and healthyAt is when this member was last seen healthy.
	peers     []*member.Report
	heard     bool
	healthyAt time.Time
}

func (a *Agent) prepareBackups() {
	a.backups.Duty = backups.New(a.config, a.etcdLog, func(backup *member.BackupReport, staging *member.TaskState) {
		a.update(func(f *facts) { f.backups.Backup, f.backups.Staging = backup, staging })
	})
	a.metrics.registry.MustRegister(backupMetrics{a})
	agentapi.Task.Handle(a.api, a.serveTask)
	agentapi.HandleOrder(a.api, agentapi.Supersede, a.obeySupersede)
	agentapi.HandleOrder(a.api, agentapi.StartEpoch, a.obeyStartEpoch)
}

// tendBackups needs no coordinator: each agent sees for itself whether it is the one to write them. Its
// own changes have a loop of their own, since a leaving member must not wait for a silent peer.
func (a *Agent) tendBackups(ctx context.Context) {
	defer a.backups.Close()
	go a.followPeers(ctx)
	for report := a.Report(); ctx.Err() == nil; {
		a.decideDuty()
		bounded, cancel := context.WithTimeout(ctx, checkPeriod)
		report = a.NextReport(bounded, report.Sequence)
		cancel()
	}
}

func (a *Agent) followPeers(ctx context.Context) {
	for sleep(ctx, peerPause) {
		self := a.Report()
		if !self.Running || self.Members == nil {
			a.hearPeers(nil, false)
			a.NextReport(ctx, self.Sequence)
			continue
		}
		var agents []agentapi.Agent
		for _, peer := range self.Members {
			if address, err := member.AddressOfPeer(peer.PeerURL); err == nil && peer.ID != self.ID {
				agents = append(agents, a.peers.At(address.Agent()))
			}
		}
		reports := observe.Collect(ctx, agents, observe.Cached)
		a.heedEpochs(reports)
		a.hearPeers(reports, true)
		if self.BacksUp || slices.Contains(reports, nil) { // A silent peer may come back in a later epoch.
			observe.AwaitChange(ctx, agents, reports, peerPoll)
		} else {
			sleep(ctx, peerPoll)
		}
	}
}

func (a *Agent) hearPeers(reports []*member.Report, heard bool) {
	a.backups.mu.Lock()
	a.backups.peers, a.backups.heard = reports, heard
	a.backups.mu.Unlock()
	a.decideDuty()
}

func (a *Agent) decideDuty() {
	b := &a.backups
	b.mu.Lock()
	defer b.mu.Unlock()
	self, r := a.Report(), a.known().run
	if self.Healthy() {
		b.healthyAt = time.Now()
	}
	candidates := []*member.Report{self}
	for _, peer := range b.peers {
		if peer != nil && peer.Token == self.Token {
			candidates = append(candidates, peer)
		}
	}
	if r == nil || r.template.Backup == nil || !b.heard || time.Since(b.healthyAt) > stumbleLimit || backups.Elect(candidates) != self.Name {
		b.Record(nil)
		return
	}
	b.Record(&member.Task{Template: r.template, Token: self.Token, Epoch: self.Epoch})
}

func (a *Agent) serveTask(ctx context.Context, task member.Task) (member.TaskState, error) {
	work := job.Job{Task: task}
	if !a.onHosts() { // A pod has only the one etcd.
		work.Task.Template.Version = a.config.Template.Version
	}
	stored := a.disk.State()
	if g := stored.Grant; g != nil && stored.Damage == nil && (g.Token == task.Token || task.Epoch.Ended(g.Token)) && a.disk.HasData() {
		work.Database = a.databasePath()
	}
	return a.backups.Do(ctx, work)
}

func (a *Agent) databasePath() string { return filepath.Join(a.disk.EtcdDir(), "member", "snap", "db") }

// withDataRevision reads the disk, which answers where etcd cannot.
func (a *Agent) withDataRevision(report *member.Report, fresh bool) member.Report {
	if report.HasData && (fresh || !report.Healthy()) {
		report.DataRevision, _, _ = dbfile.File(a.databasePath())
	}
	return *report
}

func (f *facts) addBackups(r *member.Report, stored disk.State) {
	r.BackupNotes = f.backups
	r.Superseded, r.BacksUp = stored.SupersededBy != 0, f.run != nil && f.run.template.Backup != nil
	if stored.Grant != nil {
		r.Epoch = stored.Grant.Epoch
	}
}
