package agent

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// tendBackups runs a worker for as long as the lifecycle says that this member writes the backups, or follows them.
func (a *Agent) tendBackups(ctx context.Context) {
	defer a.backups.Close()
	for a.dutyNow.await(ctx, lifecycle.CheckPeriod) {
		a.tending.Lock()
		a.mu.Lock()
		cluster := a.member.BackupDuty(time.Now())
		standby := a.member.StandbyDuty()
		a.mu.Unlock()
		a.backups.Record(cluster)
		a.tending.Unlock()
		a.backups.Follow(standby)
	}
}

// settleLimit is short, since the other members may have stopped, and clients wait.
const settleLimit = 5 * time.Second

// settle ends the backups first, so that no store ever gets a change which the database lacks.
func (a *Agent) settle(ctx context.Context, r *run) (uint64, error) {
	if r == nil {
		return 0, errNotRunning
	}
	a.tending.Lock()
	a.backups.Abort()
	a.tending.Unlock()
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	if err := r.link.Commit(ctx); err != nil {
		a.log.Error("etcd did not commit its database", "error", err)
		return 0, err
	}
	return dbfile.Index(a.disk.Database())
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
