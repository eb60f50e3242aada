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
	switch step := step.(type) {
	case plan.CreateHomes:
		c.create(step)
	case plan.RecordFounding:
		c.Founding = step.RecordIn(c.Founding, "forecast", func(member.Name) bool { return true })
	case plan.RecordClusterID:
		c.Founding = step.RecordIn(c.Founding)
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
	case plan.Retire:
		c.home(step.Name).Retiring = true
	case plan.Drain:
		c.home(step.Name).Report.State = member.Maintenance
	case plan.Discard:
		c.discard(step.Name)
	case plan.Park:
		c.park(step.Names)
	case plan.Wake:
		c.wake(step.Names)
	default:
		c.restore(step)
	}
	return c.observe()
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
