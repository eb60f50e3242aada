package agent

import (
	"context"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
)

const (
	checkTimeout = time.Second
	// interregnum is how long a check waits for a member that has just lost its leader to find the next.
	interregnum = 400 * time.Millisecond
)

// watch tells the lifecycle how etcd and the disk are.
func (a *Agent) watch(ctx context.Context) {
	for pause := time.Duration(0); a.checkNow.await(ctx, pause); {
		a.InspectCertificates()
		a.check(ctx)
		a.step(a.disk.Look())
		a.update(func(f *facts) {
			f.lastLoop = time.Now()
			pause = a.member.NextCheck(f.lastLoop)
		})
	}
}

// check asks etcd now.
func (a *Agent) check(caller context.Context) {
	a.mu.Lock()
	r, wasCurrent := a.facts.run, a.member.Current()
	phase, stop := a.member.Etcd()
	a.mu.Unlock()
	c := lifecycle.Checked{At: time.Now()}
	defer func() { a.step(c) }()
	if r == nil || stop != lifecycle.NotStopping {
		return
	}
	// A caller that hangs up must not make the member look sick.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), checkTimeout)
	defer cancel()
	if c.Run, c.Alive = r.id, phase == lifecycle.Searching || phase == lifecycle.Answering; !c.Alive {
		// Its client port stays silent until it has found a quorum, which is no reason to call it Starting.
		if c.Alive = r.link.Alive(ctx); c.Alive {
			a.step(c)
		}
	}
	if c.Alive {
		c.Status, c.Members = askEtcd(ctx, r.link, wasCurrent)
	}
	if c.Status == nil {
		c.Copying, c.Effort = a.disk.Defragmenting(), r.process.Effort()
	}
}

func askEtcd(ctx context.Context, link *etcdlink.Link, wasCurrent bool) (*lifecycle.Status, member.Peers) {
	began := time.Now()
	status, err := link.Status(ctx)
	// In a hand-off nobody has a leader for a moment, which must not turn every member unready at once.
	for err == nil && status.Leader == 0 && wasCurrent && time.Since(began) < interregnum && sleep(ctx, leaderPoll) {
		status, err = link.Status(ctx)
	}
	if err != nil {
		return nil, nil
	}
	if status.Leader == 0 || status.Learner || link.Barrier(ctx) != nil {
		return &status, nil
	}
	members, _ := link.Members(ctx)
	return &status, members
}

// checkAll is check, for any old members too.
func (a *Agent) checkAll(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { a.checkOld(ctx) })
	a.check(ctx)
	group.Wait()
}
