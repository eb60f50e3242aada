package forecast

import (
	"fmt"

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
			r.Standby = reached(r.Standby, step.Following.Aim)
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

// reached takes the stores to have the point, unless the copy is already past the epoch that the aim is of.
func reached(before *member.StandbyReport, aim member.Aim) *member.StandbyReport {
	after := &member.StandbyReport{HasCopy: true, Reached: member.Reached{Request: aim.Request, Content: "forecast"}}
	if before != nil {
		after.Epoch = before.Epoch
	}
	handover, switches := aim.Token.Handover()
	if aim.Request != "" && (switches && handover.Epoch < after.Epoch || !switches && aim.Epoch != after.Epoch) {
		after.Reached.Content, after.Reached.Error = "", fmt.Sprintf("the primary has come to epoch %d", after.Epoch)
	}
	return after
}
