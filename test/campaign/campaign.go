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

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/member"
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
	random *rand.Rand
	began  time.Time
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
	clients := startClients(subject.Client, options)
	for round, settled := 0, c.settle(ctx); settled && !c.over(); round++ {
		switch {
		case round%5 == 0:
			settled = c.temptToStop(ctx) && c.settle(ctx)
		case round%2 == 0 && len(c.Rewinds) > 0:
			settled = c.rewind(ctx, clients)
		default:
			c.storm(ctx, c.Changes, c.Subject.Faults)
			settled = c.settle(ctx)
		}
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
		if err := inspection.Check(ctx); err != nil && c.result.Violations[inspection.Promise] == "" {
			c.result.Violations[inspection.Promise] = err.Error()
		}
	}
}

// rewind begins a new epoch in a storm. That loses no disk, since the rewind may have lost all that could be spared.
func (c *campaign) rewind(ctx context.Context, clients *clients) bool {
	rewind := pick(c.random, c.Rewinds)
	revision := clients.expectRewind(c.random, rewind.Exact)
	c.begin(rewind.Name, fmt.Sprint(" from revision ", revision))
	rewind.Start(revision, c.voters)
	c.storm(ctx, nil, sparingDisks(c.Subject.Faults))
	return c.settle(ctx)
}

func sparingDisks(faults []Fault) []Fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return f.Destroys })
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

func (c *campaign) look(ctx context.Context) (v1alpha1.EtcdClusterStatus, bool) {
	status, err := c.Status(ctx)
	voters := slices.DeleteFunc(slices.Clone(status.Members), func(m v1alpha1.MemberStatus) bool { return m.ID == "" || m.Role == v1alpha1.RoleLearner })
	if len(voters) > 0 {
		c.voters = voters
	}
	return status, err == nil
}

// await returns the first status that meets the condition, or else notes that the cluster did not settle.
func (c *campaign) await(ctx context.Context, what string, met func(v1alpha1.EtcdClusterStatus) bool) (v1alpha1.EtcdClusterStatus, bool) {
	var said string
	for deadline := time.Now().Add(c.Patience); ; time.Sleep(statusPoll) {
		status, seen := c.look(ctx)
		if seen && met(status) {
			return status, true
		}
		if len(status.Conditions) > 0 && status.Conditions[0].Message != said {
			said = status.Conditions[0].Message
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

// storm lets faults overlap each other and planned work, so that quorum is often lost.
func (c *campaign) storm(ctx context.Context, changes []Change, faults []Fault) {
	var healing sync.WaitGroup
	defer healing.Wait()
	for i := range min(faultsPerStorm, c.Options.Faults-c.result.Faults) {
		c.look(ctx)
		if i%6 == 0 && len(changes) > 0 {
			change, target := pick(c.random, changes), pick(c.random, c.voters)
			c.begin(change.Name, "")
			change.Start(c.random, target)
		}
		time.Sleep(time.Duration(c.random.Int64N(int64(2 * c.Pace))))
		c.look(ctx)
		fault := pick(c.random, faults)
		if fault.Destroys {
			faults = sparingDisks(faults)
		}
		heal, lasts := c.strike(fault, pick(c.random, c.voters)), time.Duration(c.random.Int64N(int64(5*c.Pace+fault.Lasts)))
		healing.Go(func() {
			time.Sleep(lasts)
			heal()
		})
	}
}

// temptToStop asks for a rolling restart while no vote is spare, and sees that no healthy member stops.
// It returns false if the cluster never got that far.
func (c *campaign) temptToStop(ctx context.Context) bool {
	order := c.random.Perm(len(c.voters))
	var isolated []string
	for _, i := range order[:(len(order)-1)/2] {
		isolated = append(isolated, c.voters[i].Name)
		defer c.strike(c.Isolate, c.voters[i])()
	}
	before, ok := c.await(ctx, "only the isolated members are down", func(s v1alpha1.EtcdClusterStatus) bool {
		return s.Leader != "" && !slices.ContainsFunc(s.Members, func(m v1alpha1.MemberStatus) bool {
			return slices.Contains(isolated, m.Name) == (m.State == string(member.Serving) || m.State == string(member.Maintenance))
		})
	})
	if !ok {
		return false
	}
	c.begin("restart, with no vote to spare", "")
	c.Restart()
	for deadline := time.Now().Add(6 * c.Pace); time.Now().Before(deadline); time.Sleep(statusPoll) {
		now, _ := c.look(ctx)
		for _, m := range now.Members {
			i := slices.IndexFunc(before.Members, func(was v1alpha1.MemberStatus) bool { return was.Name == m.Name })
			restarted := i >= 0 && m.State != string(member.Unreachable) && !m.StartedAt.Equal(before.Members[i].StartedAt)
			if restarted && !slices.Contains(isolated, m.Name) {
				c.result.Violations[QuorumKept] = fmt.Sprintf("%s was stopped while %v were cut off", m.Name, isolated)
				return true
			}
		}
	}
	return true
}
