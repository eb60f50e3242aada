package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	// defragmentPatience is how long a drained member waits for its second turn before it serves again.
	defragmentPatience = 2 * time.Minute
	// defragmentLimit allows for the largest database that etcd advises, on a slow disk.
	defragmentLimit = 30 * time.Minute
)

// obeyDefragment moves the clients away as a drain does. The watch loop goes on from there, so the work
// is done even if the agent restarts in between.
func (a *Agent) obeyDefragment(ctx context.Context, order member.DefragmentOrder) error {
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	self := a.Report()
	if self.ID != order.ID || !self.Healthy() || self.Defragmenting {
		a.done()
		return agentapi.Refuse("%s is not the healthy member %s", self.Name, order.ID)
	}
	due := func() {
		a.store(func(s *disk.State) {
			s.Defragment = &disk.Defragment{Compact: order.Compact, Until: time.Now().Add(defragmentPatience)}
		})
	}
	// The clients of the only member have nowhere to go, and wait.
	if len(self.Members.Voters()) == 1 {
		defer a.done()
		due()
		return nil
	}
	return a.leaveThen(ctx, mayDefragment, func(ctx context.Context) {
		if a.gate.Close(); a.gate.Connections() > 0 {
			a.stopGracefully(ctx)
		}
		due()
	})
}

func mayDefragment(self *member.Report, peers []*member.Report) error {
	if err := withAllOthersHealthy(self, peers); err != nil || self.State != member.Serving {
		return err
	}
	return withAnotherServing(self, peers)
}

// tendDefragmentation starts one that is due, once the member is healthy and has its turn.
func (a *Agent) tendDefragmentation(ctx context.Context) {
	due := a.disk.State().Defragment
	if due == nil || !a.busy.try() {
		return
	}
	if time.Now().After(due.Until) {
		a.finishDefragmentation(ctx, 0, errors.New("it got no turn"))
		a.done()
		return
	}
	go func() {
		defer a.done()
		r := a.known().run
		if r == nil || !a.Report().Healthy() || a.takeTurn(ctx, quorum.MayLeave) != nil {
			sleep(ctx, turnRetry)
			return
		}
		ctx, cancel := context.WithTimeout(ctx, defragmentLimit)
		defer cancel()
		var compactTo int64
		if due.Compact {
			compactTo = a.known().status.Revision
		}
		a.finishDefragmentation(ctx, compactTo, a.defragment(ctx, r, compactTo))
	}()
}

func (a *Agent) defragment(ctx context.Context, r *run, compactTo int64) error {
	if err := a.handOffIfLeader(ctx); err != nil && !errors.Is(err, errNoSuccessor) {
		return err
	}
	if compactTo != 0 {
		if err := r.link.Compact(ctx, compactTo); err != nil {
			return fmt.Errorf("compact: %w", err)
		}
	}
	if err := a.measureDatabase(ctx, r); err != nil {
		return err
	}
	if err := plan.RoomToDefragment(a.Report()); err != nil {
		return err
	}
	began, before := time.Now(), a.known().status.DBSize
	a.update(func(f *facts) { f.defragmenting = true })
	defer a.update(func(f *facts) { f.defragmenting = false })
	if err := r.link.Defragment(ctx); err != nil {
		return err
	}
	if err := a.measureDatabase(ctx, r); err != nil {
		return err
	}
	a.log.Info("defragmented", "from", before, "to", a.known().status.DBSize, "took", time.Since(began).Round(time.Millisecond).String())
	return nil
}

// measureDatabase waits for the sizes for longer than a check would, since stale ones mislead.
func (a *Agent) measureDatabase(ctx context.Context, r *run) error {
	status, err := r.link.Status(ctx)
	a.update(func(f *facts) {
		if err == nil && f.run == r {
			f.status.DBSize, f.status.DBSizeInUse = status.DBSize, status.DBSizeInUse
		}
	})
	a.check(ctx)
	return err
}

func (a *Agent) finishDefragmentation(ctx context.Context, revision int64, err error) {
	result := member.Defragmentation{At: time.Now(), Revision: revision, Size: a.known().status.DBSize}
	if err != nil {
		result.Error = err.Error()
		a.log.Error("the database was not defragmented", "error", err)
	}
	a.store(func(s *disk.State) { s.Defragment, s.Defragmented = nil, result })
	a.check(ctx) // The gate opens before the turn ends, so that the member never looks drained by hand.
}
