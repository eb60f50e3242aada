package agent

import (
	"context"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/etcd/etcdlink"
)

const (
	checkTimeout = lifecycle.CheckLimit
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
	if c.NoSpace = r.process.LacksSpace(); c.Alive {
		c = a.awaitAnswers(ctx, c, askEtcd(r.link, c, wasCurrent, phase == lifecycle.Answering))
	}
	if c.Status == nil {
		c.Copying, c.Effort = a.disk.Defragmenting(), r.process.Effort()
	}
}

// awaitAnswers returns the last answer that comes in time, and passes on any that come later.
func (a *Agent) awaitAnswers(ctx context.Context, c lifecycle.Checked, answers <-chan lifecycle.Checked) lifecycle.Checked {
	for {
		select {
		case answer, more := <-answers:
			if !more {
				return c
			}
			c = answer
		case <-ctx.Done():
			go func() {
				for answer := range answers {
					a.step(lifecycle.AnsweredLate(answer))
				}
			}()
			return c
		}
	}
}

// askEtcd sends the check once it has etcd's status, and again once etcd has passed a read.
func askEtcd(link *etcdlink.Link, c lifecycle.Checked, wasCurrent, patient bool) <-chan lifecycle.Checked {
	answers, limit := make(chan lifecycle.Checked, 2), checkTimeout
	if patient {
		limit = lifecycle.LateLimit
	}
	go func() {
		defer close(answers)
		ctx, cancel := context.WithDeadline(context.Background(), c.At.Add(limit))
		defer cancel()
		status, err := link.Status(ctx)
		// In a hand-off nobody has a leader for a moment, which must not turn every member unready at once.
		for err == nil && status.Leader == 0 && wasCurrent && time.Since(c.At) < interregnum && sleep(ctx, leaderPoll) {
			status, err = link.Status(ctx)
		}
		if err != nil {
			return
		}
		c.Status = &status
		answers <- c
		if status.Leader != 0 && !status.Learner && link.Barrier(ctx) == nil {
			c.Members, _ = link.Members(ctx)
			answers <- c
		}
	}()
	return answers
}

// checkAll is check, for any old members too.
func (a *Agent) checkAll(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { a.checkOld(ctx) })
	a.check(ctx)
	group.Wait()
}
