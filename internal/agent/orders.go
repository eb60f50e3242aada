package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

func (a *Agent) route() {
	agentapi.Report.Handle(a.api, a.serveReport)
	agentapi.NextReport.Handle(a.api, a.serveNextReport)
	agentapi.HandleOrder(a.api, agentapi.Grant, a.obeyGrant)
	agentapi.HandleOrder(a.api, agentapi.Restart, a.obeyRestart)
	agentapi.HandleOrder(a.api, agentapi.Drain, a.obeyDrain)
	agentapi.HandleOrder(a.api, agentapi.Resume, a.obeyResume)
	agentapi.HandleOrder(a.api, agentapi.HandOff, a.obeyHandOff)
	agentapi.HandleOrder(a.api, agentapi.Membership, a.obeyMembership)
	agentapi.HandleOrder(a.api, agentapi.SetAside, a.obeySetAside)
	agentapi.HandleOrder(a.api, agentapi.Shutdown, a.obeyShutdown)
	agentapi.HandleOrder(a.api, agentapi.Wake, a.obeyWake)
	agentapi.HandleOrder(a.api, agentapi.Defragment, a.obeyDefragment)
	agentapi.HandleOrder(a.api, agentapi.Disarm, a.obeyDisarm)
	agentapi.HandleOrder(a.api, agentapi.Downgrade, a.obeyDowngrade)
	agentapi.HandleOrder(a.api, agentapi.Condemn, a.obeyCondemn)
	agentapi.HandleOrder(a.api, agentapi.SetUsers, a.obeyUsers)
	agentapi.Hash.Handle(a.api, a.serveHash)
	agentapi.HandleOrder(a.api, agentapi.Hold, a.holdGate)
	agentapi.HandleOrder(a.api, agentapi.Release, a.releaseGate)
}

// admit refuses an order that was planned on an older term or spec than the agent knows.
func (a *Agent) admit(fence member.Fence) error {
	if later, err := a.admitEpoch(fence); later || err != nil {
		return err
	}
	if term := a.known().status.Term; fence.Term != 0 && fence.Term < term {
		return agentapi.Refuse("the order is of term %d, and the term is now %d", fence.Term, term)
	}
	// On Kubernetes a generation starts over when the object is made again.
	if !a.onHosts() || fence.Generation == 0 {
		return nil
	}
	switch known := a.disk.State().Generation; {
	case fence.Generation < known:
		return agentapi.Refuse("the order is of generation %d, and the spec is now at %d", fence.Generation, known)
	case fence.Generation > known:
		a.store(func(s *disk.State) { s.Generation = max(s.Generation, fence.Generation) })
	}
	return nil
}

// begin admits an order and takes busy for it. The caller calls done.
func (a *Agent) begin(fence member.Fence) error {
	if err := a.admit(fence); err != nil {
		return err
	}
	// The supervisor holds busy for moments, which is no reason to refuse.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	if !a.busy.take(ctx) {
		return agentapi.Refuse("%s is busy with another step", a.config.Name)
	}
	return nil
}

func (a *Agent) obeyGrant(_ context.Context, order member.GrantOrder) error {
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	defer a.done()
	switch stored := a.disk.State(); {
	case stored.Disk != order.Grant.Disk:
		return agentapi.Refuse("the grant is for another disk")
	case stored.Grant != nil && stored.Grant.Token == order.Grant.Token && stored.Grant.Learner == order.Grant.Learner:
		return nil
	case stored.Grant != nil || a.disk.HasData():
		return agentapi.Refuse("the disk is not empty")
	case order.Grant.Token == "" || a.onHosts() && order.Template == nil:
		return errors.New("a grant needs a token and, on hosts, a template")
	}
	return a.acceptGrant(order)
}

func (a *Agent) acceptGrant(order member.GrantOrder) error {
	err := a.disk.Update(func(s *disk.State) {
		s.Grant, s.GrantedAt, s.ID = &order.Grant, time.Now(), order.Grant.Learner
		if s.Members = nil; order.Grant.Learner != 0 {
			s.Members = order.Grant.Members
		}
		if a.onHosts() {
			s.Template = order.Template
		}
	})
	if err != nil { // etcd must not write a WAL whose token a crash would lose.
		a.store(func(s *disk.State) { s.Grant, s.GrantedAt, s.ID, s.Members, s.Template = nil, time.Time{}, 0, nil, nil })
	}
	return err
}

// obeySetAside trusts no coordinator's view: a healthy member must say, now, that this one is gone.
func (a *Agent) obeySetAside(ctx context.Context, order member.SetAsideOrder) error {
	if err := a.begin(member.Fence{}); err != nil {
		return err
	}
	defer a.done()
	stored := a.disk.State()
	if stored.Disk != order.Disk {
		return agentapi.Refuse("the order is for another disk")
	}
	ask := slices.Concat(order.Members, stored.Members)
	healthy := slices.DeleteFunc(a.readPeers(ctx, ask, observe.Fresh), func(r *member.Report) bool {
		return !r.Healthy() || r.Epoch.Number < stored.KnownEpoch()
	})
	if len(healthy) == 0 {
		return agentapi.Refuse("no healthy member confirms that %s was removed", a.config.Name)
	}
	if slices.ContainsFunc(quorum.Membership(healthy), func(peer member.Peer) bool {
		return peer.ID == stored.ID || stored.ID == 0 && peer.PeerURL == a.config.Address.PeerURL()
	}) {
		return agentapi.Refuse("%s is still a member", a.config.Name)
	}
	a.stopAtOnce()
	return a.startAfresh()
}

func (a *Agent) obeyShutdown(_ context.Context, order member.ShutdownOrder) error {
	if err := a.admit(order.Fence); err != nil {
		return err
	}
	var err error
	if order.Keep && a.onHosts() { // On Kubernetes, a parked member has no pod.
		err = a.disk.Update(func(s *disk.State) { s.Parked = true })
	}
	a.shutDown()
	return err
}

func (a *Agent) obeyWake(_ context.Context, order member.WakeOrder) error {
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	defer a.done()
	if err := a.disk.Update(func(s *disk.State) { s.Parked = false }); err != nil {
		return fmt.Errorf("wake: %w", err)
	}
	a.update(func(f *facts) { f.halted = f.halted && f.terminating })
	return nil
}
