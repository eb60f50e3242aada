package forecast

import (
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// restore takes the steps of backups and restores, and passes on any other.
func (c *cluster) restore(step plan.Step) {
	switch step := step.(type) {
	case plan.RunTask:
		runTask(c.home(step.Name).Report, step.Task)
	case plan.SettleRestore:
		if c.Founding = step.RecordIn(c.Founding); step.Staged != nil {
			c.members, c.leader = nil, 0
		}
	case plan.Supersede:
		for _, name := range step.Names {
			r := c.home(name).Report
			r.State, r.Fault, r.Running, r.Leader, r.Superseded, r.Backup = member.Removed, "", false, 0, true, nil
		}
	case plan.StartEpoch:
		home := c.home(step.Name)
		c.add(home.Address.PeerURL(), false)
		c.start(home)
	default:
		c.keepUp(step)
	}
}

func runTask(r *member.Report, task member.Task) {
	if task.Kind == member.TaskSnapshot {
		r.Backup = &member.BackupReport{Label: task.Label}
		return
	}
	r.Staging = &member.TaskState{ID: task.ID, Done: true}
	if task.Kind == member.TaskStage {
		r.Staging.Token, r.Staging.Point, r.Staging.Source = task.Token+"+", task.Restore.To, "the backup"
		if task.Token != "" {
			r.Staging.Epoch = task.Epoch.After(task.Token)
		}
	}
}
