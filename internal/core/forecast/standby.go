package forecast

import (
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func (c *cluster) demote(step plan.Demote) {
	for _, name := range step.Names {
		if home := c.home(name); step.Order.Undo {
			c.start(home)
			home.Report.Demoted = nil
		} else {
			r := home.Report
			r.State, r.Running, r.Leader, r.Backup, r.SecondBackup, c.leader = member.Standby, false, 0, nil, nil, 0
			r.Demoted = &member.Demoted{Demotion: step.Order.Demotion, Index: 1}
		}
	}
}

func (c *cluster) follow(step plan.Follow) {
	for _, name := range step.Names {
		r := c.home(name).Report
		switch r.Following = step.Following.Digest(); {
		case step.Following != nil:
			r.State, r.Running = member.Standby, false
			r.Standby = &member.StandbyReport{HasCopy: true, Reached: member.Reached{Request: step.Following.Aim.Request, Content: "forecast"}}
		case r.HasData:
			r.State, r.Standby = member.Removed, nil
		default:
			r.State, r.Standby = member.Waiting, nil
		}
	}
}

func (c *cluster) startVoters(names []member.Name) {
	if len(c.members) == 0 {
		for _, voter := range c.Founding.Site.Promotion.Voters {
			c.add(voter.PeerURL, false)
		}
	}
	for _, name := range names {
		c.start(c.home(name))
		c.home(name).Report.SiteNotes, c.home(name).Report.Standby = member.SiteNotes{}, nil
	}
}

func (c *cluster) recordDemotion(step plan.RecordDemotion) {
	c.edit(step.Edit)
	c.members = nil
}

func (c *cluster) install(step plan.InstallCopies) {
	for _, name := range step.Names {
		runTask(c.home(name).Report, step.Task)
	}
}
