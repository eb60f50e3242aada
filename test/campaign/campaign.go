// Package campaign strikes a real cluster with seeded faults while it is being changed, records what
// its clients see, and checks the promises against that. A seed fixes the choices, though not the timing.
package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Options size a campaign.
type Options struct {
	Seed   uint64
	Faults int
	// Pace is the mean time between two faults, and Patience how long the cluster may take to settle.
	Pace, Patience time.Duration
	// LargestValue is the most bytes that an occasional write has.
	LargestValue int
	// Sought keeps the campaign going until all of these are broken. It is for planted bugs.
	Sought []Promise
}

// Result is how a campaign went.
type Result struct {
	Seed                 uint64
	Faults, Changes      int
	Acknowledged, Failed int
	// Kinds counts each fault, change and rewind that the subject has, by name.
	Kinds      map[string]int
	Violations map[Promise]string
	Timeline   []string `json:"-"`
}

func (r Result) String() string {
	text := fmt.Sprintf("seed %d: %d faults, %d changes, %d requests acknowledged, %d failed, %d violations", r.Seed, r.Faults, r.Changes, r.Acknowledged, r.Failed, len(r.Violations))
	if len(r.Violations) == 0 {
		return text
	}
	for promise, detail := range r.Violations {
		text += fmt.Sprintf("\nBROKEN: %s: %s", promise, detail)
	}
	return text + "\n" + strings.Join(r.Timeline[max(0, len(r.Timeline)-120):], "\n")
}

const (
	faultsPerStorm = 16
	statusPoll     = 200 * time.Millisecond
)

type campaign struct {
	Subject
	Options
	random  *rand.Rand
	began   time.Time
	faults  *deck[Fault]
	changes *deck[Change]
	// voters are as last seen, for when nobody answers.
	voters []v1alpha1.MemberStatus

	mu     sync.Mutex
	result Result
}

// Run alternates storms and settlings until enough faults have struck, or a promise is broken.
// It checks the promises after each, so that a timeline ends with what broke one.
func Run(ctx context.Context, subject Subject, options Options) Result {
	c := &campaign{Subject: subject, Options: options, random: rand.New(rand.NewPCG(options.Seed, 0)), began: time.Now()}
	c.result = Result{Seed: options.Seed, Kinds: subject.kinds(), Violations: map[Promise]string{}}
	c.faults, c.changes = newDeck(options.Seed, 101, subject.Faults), newDeck(options.Seed, 102, subject.Changes)
	rewinds := newDeck(options.Seed, 103, subject.Rewinds)
	trials := newDeck(options.Seed, 104, append(slices.Clone(subject.Trials), Trial{"restart, with no vote to spare", QuorumKept, c.temptToStop}))
	clients := startClients(ctx, subject.Client, options)
	c.open(ctx)
	for round, settled := 0, c.settle(ctx); settled && !c.over(); round++ {
		switch {
		case round%3 == 0:
			c.try(ctx, trials.draw())
		case round%3 == 2 && len(c.Rewinds) > 0:
			c.rewind(ctx, clients, rewinds.draw())
		default:
			c.storm(ctx, weather{faults: c.faults, changes: c.changes, pace: c.Pace, destroys: true})
		}
		settled = c.settle(ctx)
		clients.pause()
		if clients.audit(ctx, &c.result, options.Patience); settled {
			c.inspect(ctx)
		}
		clients.resume()
	}
	clients.stop()
	return c.result
}

func (c *campaign) inspect(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	for _, inspection := range c.Inspections {
		c.note(inspection.Promise, inspection.Check(ctx))
	}
}

func (c *campaign) note(promise Promise, broken error) {
	if broken != nil && c.result.Violations[promise] == "" {
		c.result.Violations[promise] = broken.Error()
	}
}

// open strikes slowly, so that the work gets on between the faults.
func (c *campaign) open(ctx context.Context) {
	if c.Opening.Name == "" {
		return
	}
	if _, ok := c.await(ctx, "it has voters", func(v1alpha1.EtcdClusterStatus) bool { return len(c.voters) > 0 }); ok {
		c.begin(c.Opening.Name, "")
		c.storm(ctx, weather{faults: newDeck(c.Seed, 105, c.Opening.Faults), pace: 4 * c.Pace})
	}
}

func (c *campaign) try(ctx context.Context, trial Trial) {
	ctx, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	c.begin(trial.Name, "")
	voters := slices.Clone(c.voters)
	c.random.Shuffle(len(voters), func(i, j int) { voters[i], voters[j] = voters[j], voters[i] })
	c.note(trial.Promise, trial.Run(ctx, voters))
}

// rewind begins a new history in a storm. That loses no disk, since the rewind may have lost all that could be spared.
func (c *campaign) rewind(ctx context.Context, clients *clients, rewind Rewind) {
	revision := clients.expectRewind(c.random, rewind)
	c.begin(rewind.Name, fmt.Sprint(" from revision ", revision))
	rewind.Start(revision, c.voters)
	c.storm(ctx, weather{faults: c.faults, pace: c.Pace})
}

func (c *campaign) begin(name, detail string) {
	c.result.Changes++
	c.result.Kinds[name]++
	c.logf("start to %s%s", name, detail)
}

func (c *campaign) over() bool {
	holds := func(promise Promise) bool { return c.result.Violations[promise] == "" }
	return c.result.Faults >= c.Options.Faults || len(c.result.Violations) > 0 && !slices.ContainsFunc(c.Sought, holds)
}

func (c *campaign) logf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.result.Timeline = append(c.result.Timeline, fmt.Sprintf("%s %7.1f  ", time.Now().UTC().Format(time.TimeOnly), time.Since(c.began).Seconds())+fmt.Sprintf(format, args...))
}

func (c *campaign) look(ctx context.Context) (v1alpha1.EtcdClusterStatus, error) {
	status, err := c.Status(ctx)
	voters := slices.DeleteFunc(slices.Clone(status.Members), func(m v1alpha1.MemberStatus) bool { return m.ID == "" || m.Role == v1alpha1.RoleLearner })
	if len(voters) > 0 {
		c.voters = voters
	}
	return status, err
}

// await returns the first status that meets the condition, or else notes that the cluster did not settle.
func (c *campaign) await(ctx context.Context, what string, met func(v1alpha1.EtcdClusterStatus) bool) (v1alpha1.EtcdClusterStatus, bool) {
	var said string
	for deadline := time.Now().Add(c.Patience); ; time.Sleep(statusPoll) {
		status, unseen := c.look(ctx)
		if unseen == nil && met(status) {
			return status, true
		}
		says := fmt.Sprint(unseen)
		if len(status.Conditions) > 0 {
			says = strings.TrimSuffix(status.Conditions[0].Message+"; "+says, "; <nil>")
		}
		if says != said {
			said = says
			c.logf("  %s", said)
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			c.result.Violations[Settles] = fmt.Sprintf("after %s, it is not true that %s: %s", c.Patience, what, said)
			return status, false
		}
	}
}

func (c *campaign) settle(ctx context.Context) bool {
	_, settled := c.await(ctx, "it is healthy", func(s v1alpha1.EtcdClusterStatus) bool { return summary.HealthOf(s) == summary.Healthy })
	c.logf("settled: %t", settled)
	return settled
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func (c *campaign) strike(fault Fault, victim v1alpha1.MemberStatus) func() {
	c.result.Faults++
	c.result.Kinds[fault.Name]++
	c.logf("%s: %s (%s, %s)", fault.Name, victim.Name, victim.Role, victim.State)
	heal := fault.Strike(victim)
	return func() {
		if heal != nil {
			heal()
			c.logf("end of %s: %s", fault.Name, victim.Name)
		}
	}
}

// weather is what a storm is made of.
type weather struct {
	faults *deck[Fault]
	// changes is nil for none.
	changes *deck[Change]
	pace    time.Duration
	// destroys is set if one disk may be lost.
	destroys bool
}

// storm lets faults overlap each other and planned work, so that quorum is often lost.
func (c *campaign) storm(ctx context.Context, w weather) {
	var healing sync.WaitGroup
	defer healing.Wait()
	for i := range min(faultsPerStorm, c.Options.Faults-c.result.Faults) {
		_, _ = c.look(ctx)
		if i%6 == 0 && w.changes != nil {
			change, target := w.changes.draw(), pick(c.random, c.voters)
			c.begin(change.Name, "")
			change.Start(c.random, target)
		}
		time.Sleep(time.Duration(c.random.Int64N(int64(2 * w.pace))))
		_, _ = c.look(ctx)
		fault := w.faults.drawBut(func(f Fault) bool { return f.Destroys && !w.destroys })
		w.destroys = w.destroys && !fault.Destroys
		heal, lasts := c.strike(fault, pick(c.random, c.voters)), time.Duration(c.random.Int64N(int64(5*c.Pace+fault.Lasts)))
		healing.Go(func() {
			time.Sleep(lasts)
			heal()
		})
	}
}

// temptToStop asks for a rolling restart while no vote is spare, and sees that no healthy member stops.
func (c *campaign) temptToStop(ctx context.Context, voters []v1alpha1.MemberStatus) error {
	var isolated []string
	for _, m := range voters[:(len(voters)-1)/2] {
		isolated = append(isolated, m.Name)
		defer c.strike(c.Isolate, m)()
	}
	before, ok := c.await(ctx, "only the isolated members are down", func(s v1alpha1.EtcdClusterStatus) bool {
		return s.Leader != "" && !slices.ContainsFunc(s.Members, func(m v1alpha1.MemberStatus) bool {
			return slices.Contains(isolated, m.Name) == (m.State == string(member.Serving) || m.State == string(member.Maintenance))
		})
	})
	if !ok {
		return nil
	}
	c.Restart()
	for busyAt := time.Now(); time.Since(busyAt) < 6*c.Pace && ctx.Err() == nil; time.Sleep(statusPoll) {
		now, unseen := c.look(ctx)
		if unseen != nil || updating(now) {
			busyAt = time.Now()
		}
		for _, m := range now.Members {
			i := slices.IndexFunc(before.Members, func(was v1alpha1.MemberStatus) bool { return was.Name == m.Name })
			restarted := i >= 0 && m.State != string(member.Unreachable) && !m.StartedAt.Equal(before.Members[i].StartedAt)
			if restarted && !slices.Contains(isolated, m.Name) {
				return fmt.Errorf("%s was stopped while %v were cut off", m.Name, isolated)
			}
		}
	}
	return nil
}

// updating reports whether a member is being taken out, which takes the longer the busier the machine is.
func updating(status v1alpha1.EtcdClusterStatus) bool {
	return slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool {
		return slices.Contains([]plan.Reason{
			plan.ReasonOutdatedSick, plan.ReasonOutdatedFollower, plan.ReasonOutdatedLeader, plan.ReasonMemberLeaving,
		}, plan.Reason(c.Reason))
	})
}
