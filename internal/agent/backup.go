package agent

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// tendBackups runs the worker for as long as the lifecycle says that this member writes the backups.
func (a *Agent) tendBackups(ctx context.Context) {
	defer a.backups.Close()
	for a.dutyNow.await(ctx, lifecycle.CheckPeriod) {
		a.mu.Lock()
		cluster := a.member.BackupDuty(time.Now())
		a.mu.Unlock()
		a.backups.Record(cluster)
	}
}

func (a *Agent) serveTask(ctx context.Context, task member.Task) (member.TaskState, error) {
	work := job.Job{Task: task}
	if own := a.config.Template; own != nil { // A pod has only the one etcd.
		work.Task.Template.Version = own.Version
	}
	a.step(a.disk.Look())
	a.mu.Lock()
	if a.member.FitFor(task) {
		work.Database = a.disk.Database()
	}
	a.mu.Unlock()
	return a.backups.Do(ctx, work)
}
