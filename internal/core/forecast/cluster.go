package forecast

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/quorum"
)

// undisturbed is how long a member that a step has touched is taken to have been healthy since.
const undisturbed = time.Hour

// cluster is a private copy of an observation, with the member list and the leader that it implies.
type cluster struct {
	plan.Observation
	members member.Peers
	leader  member.ID
}

func imagine(seen plan.Observation) *cluster {
	view := plan.NewView(seen)
	c := &cluster{Observation: seen, members: slices.Clone(view.Members)}
	c.Homes = slices.Clone(seen.Homes)
	for i, home := range c.Homes {
		if home.Report != nil {
			c.Homes[i].Report = new(*home.Report)
			c.Homes[i].Report.Old = slices.Clone(home.Report.Old)
		}
	}
	if view.Leader != nil {
		c.leader = view.Leader.Peer.ID
	} else if seats := slices.Concat(view.Seats, view.Old); slices.ContainsFunc(seats, plan.Seat.Healthy) {
		c.leader = seats[slices.IndexFunc(seats, plan.Seat.Healthy)].Report.Leader
	}
	return c
}

func (c *cluster) home(name member.Name) *plan.Home {
	return &c.Homes[slices.IndexFunc(c.Homes, func(h plan.Home) bool { return h.Name == name })]
}

func (c *cluster) peerAt(home *plan.Home) *member.Peer {
	if i := slices.IndexFunc(c.members, func(p member.Peer) bool { return p.PeerURL == home.Address.PeerURL() }); i >= 0 {
		return &c.members[i]
	}
	return nil
}

func (c *cluster) hasElected() bool { return c.Founding != nil && c.Founding.ClusterID != 0 }

// add gives the newcomer an ID above all that are known, which keeps the list in order.
func (c *cluster) add(peerURL string, learner bool) {
	var highest member.ID
	for _, peer := range c.members {
		highest = max(highest, peer.ID)
	}
	for _, r := range c.Reports() {
		if r != nil {
			highest = max(highest, r.ID)
		}
	}
	c.members = append(c.members, member.Peer{ID: highest + 1, PeerURL: peerURL, Learner: learner})
}

// assumeAllVote stands in for the member list where no agent has one, as after scaling to zero.
func (c *cluster) assumeAllVote() {
	for _, home := range c.Homes {
		c.add(home.Address.PeerURL(), false)
		c.members[len(c.members)-1].Name = home.Name
	}
}

func (c *cluster) empty(home *plan.Home) {
	disk := member.DiskID(home.Name)
	if home.Report != nil {
		disk = home.Report.Disk + "+"
	}
	home.Damage, home.Instance = "", cmp.Or(home.Instance, member.RunID(home.Name))
	home.Report = &member.Report{Name: home.Name, Capabilities: member.Capabilities, State: member.Waiting, OnDisk: member.OnDisk{Disk: disk}}
}

// start runs etcd on a home that is in the member list.
func (c *cluster) start(home *plan.Home) {
	peer := c.peerAt(home)
	peer.Name = home.Name
	r := &member.Report{
		Name: home.Name, Capabilities: member.Capabilities, State: member.Serving, HealthyFor: undisturbed, Redialled: true,
		OnDisk:  member.OnDisk{Disk: member.DiskID(home.Name), HasData: true, Token: c.Founding.Token, Epoch: c.Founding.Epoch},
		Process: member.Process{Running: true},
		Raft:    member.Raft{ID: peer.ID, ClusterID: cmp.Or(c.Founding.ClusterID, 1)},
	}
	if home.Report != nil {
		r.Disk = home.Report.Disk
	}
	c.carryOver(r, home.Report)
	r.PlainPeer = peer.Plain()
	switch {
	case peer.Learner:
		r.State = member.CatchingUp
	case c.leader == 0:
		r.State = member.Bootstrapping
	}
	home.Report, home.DownFor = r, 0
	r.Applied = 1
	for _, other := range c.Reports() {
		if other != nil {
			r.Applied = max(r.Applied, other.Commit)
		}
	}
}

// elect finds a leader if a quorum of voters is looking for one.
func (c *cluster) elect() {
	voters := c.members.Voters()
	looking := slices.DeleteFunc(c.Reports(), func(r *member.Report) bool {
		return r == nil || !slices.Contains(voters, r.ID) || r.State != member.Bootstrapping && r.State != member.Isolated
	})
	if len(looking) < quorum.Of(len(voters)) {
		return
	}
	c.leader = looking[0].ID
	for _, r := range looking {
		r.State, r.HealthyFor = member.Serving, undisturbed
	}
}

// observe spreads the member list and the leader to every member that would learn of them.
func (c *cluster) observe() plan.Observation {
	if c.leader == 0 {
		c.elect()
	}
	for i := range c.Homes {
		home := &c.Homes[i]
		r := home.Report
		home.Ready = home.State() == member.Serving || r == nil && home.Ready
		if r == nil || !r.Running {
			continue
		}
		if r.Healthy() || r.State == member.CatchingUp {
			r.Leader, r.LeaderFor = c.leader, undisturbed
		}
		if _, listed := c.members.Find(r.ID); listed {
			r.Members = c.members
		}
	}
	c.observeOld()
	c.convertStorage()
	return c.Observation
}
