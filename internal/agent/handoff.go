package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

const (
	// quiesceLimit bounds the wait for writes in flight, so that one slow call holds nobody for long.
	quiesceLimit = 400 * time.Millisecond
	leaderPoll   = 2 * time.Millisecond
)

var errNoSuccessor = errors.New("no other voter is healthy")

func (a *Agent) handOffIfLeader(ctx context.Context) error {
	if !a.Report().Leads() {
		return nil
	}
	self, peers := a.survey(ctx, observe.Fresh)
	candidates := slices.DeleteFunc(slices.Clone(peers), func(r *member.Report) bool { return !r.Healthy() })
	switch {
	case !self.Leads():
		return nil
	case len(candidates) == 0:
		return errNoSuccessor
	}
	return a.handOff(ctx, self, peers, slices.MinFunc(candidates, compareSuccessors))
}

// compareSuccessors prefers a member that is not about to leave, then one that serves, then the most caught up.
func compareSuccessors(a, b *member.Report) int {
	rank := func(r *member.Report) int {
		switch {
		case r.Turn != "":
			return 2
		case r.State != member.Serving:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Applied, a.Applied))
}

// handOff moves leadership while every gate holds its clients' bytes, since etcd drops the writes that
// it gets during a transfer. Only gates that have just answered are asked.
func (a *Agent) handOff(ctx context.Context, self *member.Report, peers []*member.Report, to *member.Report) error {
	r := a.known().run
	if r == nil {
		return errors.New("etcd is not running")
	}
	link, err := a.linkTo(self.ID)
	if err != nil {
		return err
	}
	gates := a.gatesOf(self, peers)
	ctx, cancel := context.WithTimeout(ctx, agentapi.Hold.Timeout+holdLimit(r.template))
	defer cancel()
	began, hold := time.Now(), member.HoldOrder{HandOff: member.Random[member.RunID]()}
	_ = everyGate(ctx, gates, agentapi.Hold, a.holdGate, hold) // A gate that cannot be held blocks nothing.

	// MoveLeader returns a tick after the transfer, which is too late to release on.
	go func() { _, _ = link.Maintenance.MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: uint64(to.ID)}) }()
	err = everyGate(ctx, gates, agentapi.Release, a.releaseGate, member.ReleaseOrder{HandOff: hold.HandOff, Leader: to.ID})
	a.check(ctx)
	if err != nil {
		return fmt.Errorf("%s did not take over: %w", to.Name, err)
	}
	a.metrics.handOffs.Inc()
	a.log.Info("handed off leadership", "to", to.Name, "took", time.Since(began).Round(time.Millisecond).String())
	return nil
}

func (a *Agent) obeyHandOff(ctx context.Context, order member.HandOffOrder) error {
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	defer a.done()
	self, peers := a.survey(ctx, observe.Fresh)
	self, peers = quorum.LeaderAmong(order.ForOld, self, peers)
	i := slices.IndexFunc(peers, func(r *member.Report) bool { return r.ID == order.To && r.Healthy() && r.Turn == "" })
	switch {
	case !self.Leads():
		return agentapi.Refuse("%s is not the leader", self.Name)
	case i < 0:
		return agentapi.Refuse("the successor %s is not healthy, or is about to leave", order.To)
	}
	return a.handOff(context.WithoutCancel(ctx), self, peers, peers[i])
}
