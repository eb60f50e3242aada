package agent

import (
	"context"
	"errors"
	"fmt"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// leaveLimit bounds a leaving sequence that has its turn.
const leaveLimit = member.GracePeriod

// obeyRestart answers once the member has its turn, and goes on from there by itself.
func (a *Agent) obeyRestart(ctx context.Context, order member.RestartOrder) error {
	if !a.onHosts() {
		return errors.New("a pod is restarted by evicting it")
	}
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	switchTemplate := func() {
		a.store(func(s *disk.State) { s.Template = &order.Template })
		a.update(func(f *facts) { f.runID, f.trouble, f.failures = member.Random[member.RunID](), nil, 0 })
	}
	self := a.Report()
	_, missing := etcdproc.Command(a.config.Etcd, order.Template.Version)
	switch {
	case self.Run != order.Run:
		a.done()
		return agentapi.Refuse("%s has restarted since this was planned", self.Name)
	case !a.needsTurn():
		defer a.done()
		a.stopAtOnce()
		switchTemplate()
		return nil
	case missing != nil:
		a.done()
		return missing
	}
	may := quorum.MayLeave
	if self.Healthy() {
		may = withAllOthersHealthy
	}
	return a.leaveThen(ctx, may, func(ctx context.Context) {
		a.stopGracefully(ctx)
		switchTemplate()
	})
}

// leaveThen takes a turn now or refuses. It takes over busy, and finishes in the background.
func (a *Agent) leaveThen(ctx context.Context, may verdict, finish func(context.Context)) error {
	if err := a.takeTurn(ctx, may); err != nil {
		a.done()
		return err
	}
	a.update(func(f *facts) { f.leaving = true })
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveLimit)
	go func() {
		defer cancel()
		defer a.done()
		if a.stepBack(ctx, may) == nil {
			finish(ctx)
		}
	}()
	return nil
}

// withAllOthersHealthy repeats the planner's check: an update can wait, so it spends no spare vote that it need not.
func withAllOthersHealthy(self *member.Report, peers []*member.Report) error {
	for id, healthy := range quorum.Count(self.Members, peers) {
		if id != self.ID && !healthy {
			peer, _ := self.Members.Find(id)
			return fmt.Errorf("%s is not healthy", peer.Name)
		}
	}
	return quorum.MayLeave(self, peers)
}
