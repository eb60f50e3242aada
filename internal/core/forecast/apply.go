package forecast

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Apply returns what would be observed once a step that was planned on seen has succeeded.
// The observation is left unchanged.
func Apply(seen plan.Observation, step plan.Step) plan.Observation {
	c := imagine(seen)
	c.take(step)
	return c.observe()
}

//nolint:gocyclo // One case for each step, so that the linter can tell if one is missing.
func (c *cluster) take(step plan.Step) {
	switch step := step.(type) {
	case plan.CreateHomes:
		c.create(step)
	case plan.RecordFounding:
		step.Founding.Token = cmp.Or(step.Founding.Token, "forecast")
		c.edit(step.Edit)
	case plan.RecordClusterID, plan.Retire, plan.Readmit, plan.SetSpread, plan.RecordPromotion:
		c.edit(step.(plan.RosterStep).Edit)
	case plan.AcceptClaims:
		for name := range step.Claims {
			c.home(name).Damage = ""
		}
	case plan.SetProgress:
		c.setProgress(step)
	case plan.SetUsers:
		c.edit(func(r *plan.Roster) { step.Begun(r); step.Ended(r, true) })
		c.home(step.Leader).Report.AwaitsUsers = false
	case plan.DeliverGrants:
		c.grant(step)
	case plan.Restart:
		c.restart(c.home(step.Name))
	case plan.Resize:
		c.home(step.Name).Drift = plan.Current
	case plan.HandOff:
		c.leader = step.ToID
	case plan.ChangeMembership:
		c.changeMembership(step)
	case plan.SetAside:
		c.empty(c.home(step.Name))
	case plan.Drain:
		c.home(step.Name).Report.State = member.Maintenance
	case plan.Discard:
		c.discard(step.Name)
	case plan.Park:
		c.park(step.Names)
	case plan.Wake:
		c.wake(step.Names)
	case plan.Downgrade:
		c.eachReport(func(r *member.Report) { r.DowngradeMinor = step.Minor })
	case plan.Defragment:
		defragment(c.home(step.Name).Report, step.Compact)
	case plan.Disarm:
		c.disarm(step.Alarm)
	case plan.Condemn:
		c.condemn(c.home(step.Name).Report, step.Order.Why)
	case plan.AdvanceRotation:
		c.advanceRotation()
	case plan.Inherit:
		c.Rotation.Inherited = step.Inheritance.Mark
	case plan.RunTask:
		runTask(c.home(step.Name).Report, step.Task)
	case plan.SettleRestore:
		c.settleRestore(step)
	case plan.Seal:
		c.seal(step)
	case plan.Demote:
		c.demote(step)
	case plan.RecordDemotion:
		c.recordDemotion(step)
	case plan.Follow:
		c.follow(step)
	case plan.InstallCopies:
		c.install(step)
	case plan.Supersede:
		c.supersede(step.Names)
	case plan.StartEpoch:
		c.startEpoch(step)
	case plan.StartVoters:
		c.startVoters(step.Names)
	}
}

// edit changes the roster that the observation was read from.
func (c *cluster) edit(change func(*plan.Roster)) {
	roster := plan.Roster{Founding: c.Founding, Spread: c.Spread}
	for _, home := range c.Homes {
		roster.Homes = append(roster.Homes, plan.Entry{Name: home.Name, Retiring: home.Retiring, Returning: home.Returning})
	}
	change(&roster)
	c.Founding, c.Spread = roster.Founding, roster.Spread
	for i, entry := range roster.Homes {
		c.Homes[i].Retiring, c.Homes[i].Returning = entry.Retiring, entry.Returning
	}
}

func (c *cluster) create(step plan.CreateHomes) {
	// Each new home gets a machine of its own, unless the others already share one.
	shared := len(c.Homes) > 1 && !slices.ContainsFunc(c.Homes, func(h plan.Home) bool { return h.Node != c.Homes[0].Node })
	for _, wanted := range step.Homes {
		address := member.Address{Host: string(wanted.Name), Port: member.DefaultPort}
		home := plan.Home{Name: wanted.Name, Zone: wanted.Zone, Address: address, Node: "node of " + string(wanted.Name)}
		if shared {
			home.Node = c.Homes[0].Node
		}
		c.empty(&home)
		c.Homes = append(c.Homes, home)
	}
	c.NextOrdinal = step.First + len(step.Homes)
}

func (c *cluster) grant(step plan.DeliverGrants) {
	for _, delivery := range step.Grants {
		if len(c.members) == 0 {
			for _, founder := range delivery.Grant.Members {
				c.add(founder.PeerURL, false)
			}
		}
		home := c.home(delivery.To)
		home.Drift = plan.Current
		c.start(home)
	}
}

func (c *cluster) restart(home *plan.Home) {
	home.Drift, home.Problem, home.Stopping = plan.Current, plan.Problem{}, false
	home.Instance += "+"
	switch {
	case home.State() == member.Waiting:
	case c.Founding == nil && home.Report != nil && home.Report.HasData: // It starts once the record is back.
	case c.peerAt(home) != nil:
		c.start(home)
	case len(c.members) == 0 && c.hasElected():
		c.assumeAllVote()
		c.start(home)
	case home.Report == nil || !home.Report.HasData:
		c.empty(home)
	default:
		home.Report.State, home.Report.Fault, home.Report.Running = member.Removed, "", false
	}
}

func (c *cluster) changeMembership(step plan.ChangeMembership) {
	switch order := step.Order; order.Change {
	case member.AddLearner:
		c.add(member.SecureURL(order.PeerURL), true)
		if added := &c.members[len(c.members)-1]; added.PeerURL != order.PeerURL {
			added.Listed = order.PeerURL
		}
	case member.Secure:
		c.peerAt(c.home(step.Name)).Listed = ""
	case member.Promote:
		home := c.home(step.Name)
		c.peerAt(home).Learner = false
		c.start(home)
	case member.Remove:
		c.members = slices.DeleteFunc(c.members, func(peer member.Peer) bool { return peer.ID == order.ID })
		for _, r := range c.Reports() {
			if r != nil && r.ID == order.ID && r.Running {
				r.State, r.Running, r.Leader = member.Removed, false, 0
			}
		}
	}
}

// discard frees a node, which a crowded home takes.
func (c *cluster) discard(name member.Name) {
	freed := *c.home(name)
	c.Homes = slices.DeleteFunc(c.Homes, func(h plan.Home) bool { return h.Name == name })
	i := slices.IndexFunc(c.Homes, func(h plan.Home) bool { return h.Problem.Kind == plan.Crowded })
	if i >= 0 && freed.Report != nil {
		home := &c.Homes[i]
		home.Node, home.Zone = freed.Node, cmp.Or(home.Zone, freed.Zone)
		c.restart(home)
	}
}

func (c *cluster) park(names []member.Name) {
	for _, name := range names {
		home := c.home(name)
		home.Parked, home.Ready = true, false
		if r := home.Report; r != nil && r.State != member.Waiting && !r.Fault.Damages() {
			r.State, r.Running, r.Leader = member.Stopped, false, 0
		}
	}
	c.leader = 0
}

func (c *cluster) wake(names []member.Name) {
	for _, name := range names {
		home := c.home(name)
		home.Parked = false
		if home.Report == nil || home.Report.State == member.Stopped {
			drift := home.Drift
			c.restart(home)
			home.Drift = drift
		}
	}
}
