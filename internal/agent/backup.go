package agent

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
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
	if work.Leaderless = a.member.Leaderless(time.Now()); a.member.FitFor(task) || task.Spare == member.OwnData {
		work.Database, work.DatabaseOf = a.disk.Database(), a.published.Token
	}
	a.mu.Unlock()
	if task.Spare != "" && task.Spare != member.OwnData {
		var err error
		if work.Database, work.DatabaseOf, err = a.disk.SetAsideDatabase(task.Spare); err != nil {
			return member.TaskState{}, err
		}
	}
	return a.backups.Do(ctx, work)
}

// storePatience is how long a start waits for the backup store.
const storePatience = 5 * time.Second

func (a *Agent) askStore(ctx context.Context, task member.Task) (endedBy int64) {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	state := job.Perform(ctx, job.Job{Task: task, Config: a.config}, a.etcdLog)
	if state.Error != "" {
		a.log.Warn("etcd starts although the backup store has not said whether a successor has ended this epoch", "error", state.Error)
	}
	return state.EndedBy
}

// deleteSetAside never deletes what may be the only copy: a healthy member shows that the cluster has its data.
func (a *Agent) deleteSetAside(_ context.Context, order member.DeleteSetAsideOrder) error {
	if !a.Report().Healthy() {
		return agentapi.Refuse("%s is not healthy, so what it has set aside may yet be needed", a.config.Name)
	}
	return a.disk.DeleteSetAside(order.Name)
}
