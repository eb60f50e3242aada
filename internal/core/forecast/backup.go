package forecast

import (
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func (c *cluster) supersede(names []member.Name) {
	for _, name := range names {
		r := c.home(name).Report
		r.State, r.Fault, r.Running, r.Leader, r.Superseded, r.Backup = member.Removed, "", false, 0, true, nil
	}
}

func runTask(r *member.Report, task member.Task) {
	if task.Kind == member.TaskSnapshot {
		r.Backup = &member.BackupReport{Label: task.Label}
		return
	}
	r.Staging = &member.TaskState{ID: task.ID, Done: true}
	switch task.Kind {
	case member.TaskCheckDemotion:
		r.Staging.Stores = task.Demotion.Stores
	case member.TaskClaim:
		r.Staging.Claimed, r.Staging.Epoch = task.Token+"+", task.Epoch.After(task.Token).Beyond(task.Epoch.Lineage, r.Standby.Epoch)
	case member.TaskInstall:
		r.Staging.Token = task.Token
	default:
	}
	if task.Kind == member.TaskStage {
		r.Staging.Token, r.Staging.Point, r.Staging.Source = task.Token+"+", task.Restore.To, "the backup"
		if task.Token != "" {
			r.Staging.Epoch = task.Epoch.After(task.Token)
		}
	}
}

func (c *cluster) seal(step plan.Seal) {
	for _, name := range step.Names {
		c.home(name).Report.Sealed, c.home(name).Report.SealLapses = step.Request, false
	}
}

func (c *cluster) settleRestore(step plan.SettleRestore) {
	if c.edit(step.Edit); step.Staged != nil {
		c.members, c.leader = nil, 0
	}
}

func (c *cluster) startEpoch(step plan.StartEpoch) {
	home := c.home(step.Name)
	c.add(home.Address.PeerURL(), false)
	c.start(home)
	home.Report.AwaitsUsers = step.Closed
}
