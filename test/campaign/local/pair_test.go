//go:build e2e && soak

package local

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/minio"
)

// pair is a primary and its standby, each with its own store first and the other's second. They share one client.
type pair struct {
	sites [2]*site
	// switchovers is even while the first site is the primary.
	switchovers atomic.Int64
}

func (p *pair) primary() int { return int(p.switchovers.Load() % 2) }

// Read implements pki.Source, with the primary's credentials.
func (p *pair) Read(name string) ([]byte, error) {
	return hostdir.Dir(p.sites[p.primary()].Dir).Credentials().Read(name)
}

func newPair(t *testing.T) *pair {
	key, p := must(age.GenerateX25519Identity()), &pair{sites: [2]*site{plannedSite(t), plannedSite(t)}}
	for _, s := range p.sites {
		s.auth, s.secrets = true, minio.SecretDir(t, map[string]string{"age.key": key.String()})
	}
	p.sites[1].base = "standby: {}\n"
	for i, s := range p.sites {
		other := p.sites[1-i]
		s.moreBackup, s.others = fmt.Sprintf(", recipients: [%s], second: {%s}", key.Recipient(), other.store()), other.endpoints
		s.UseEtcd(etcdbuild.V36)
		s.up(s.specText(3, 0))
		s.AwaitHealthy()
	}
	p.sites[0].client = p.sites[0].dial(p)
	p.sites[1].client = p.sites[0].client
	return p
}

// status is the primary's. It is not healthy until the standby could be promoted.
func (p *pair) status(ctx context.Context) (v1alpha1.EtcdClusterStatus, error) {
	at := p.primary()
	status, err := p.sites[at].status(ctx)
	standby, unseen := p.sites[1-at].handle.Get(ctx)
	if err = errors.Join(err, unseen, p.sites[1-at].desk.Idle()); err == nil && summary.HealthOf(standby.Status) != summary.Healthy {
		err = fmt.Errorf("the standby has %v", reasons(standby.Status))
	}
	return status, err
}

func reasons(status v1alpha1.EtcdClusterStatus) (all []string) {
	for _, condition := range status.Conditions {
		all = append(all, condition.Reason)
	}
	return append(slices.Compact(all), status.Conditions[0].Message)
}

var tokenPattern = regexp.MustCompile(`quorate promote --token (\S+)`)

// switchOver is a person who is interrupted in each command, and runs it again.
func (p *pair) switchOver(revision int64, _ []victim) {
	from, to := p.sites[p.primary()].desk, p.sites[1-p.primary()].desk
	insist := func(desk *campaign.Desk, args ...string) string {
		_, _ = desk.Run(time.Duration(revision%1000)*time.Millisecond, args...)
		return desk.Insist(args...)
	}
	from.Go(func() {
		if token := tokenPattern.FindStringSubmatch(insist(from, "demote", "--confirm", "main")); token != nil {
			insist(to, "promote", "--token", token[1])
			p.switchovers.Add(1)
		}
	})
}

// twoSites takes each change and trial to the site that is the primary then, and each fault to either.
func twoSites(t *testing.T) campaign.Subject {
	p := newPair(t)
	each := [2]campaign.Subject{p.sites[0].withPeople(), p.sites[1].withPeople()}
	now := func() campaign.Subject { return each[p.primary()] }
	both := campaign.Subject{
		Client: each[0].Client, Status: p.status, Restart: func() { now().Restart() },
		Isolate: campaign.Fault{Name: each[0].Isolate.Name, Strike: func(m victim) func() { return now().Isolate.Strike(m) }},
	}
	var struck int
	for i, fault := range each[0].Faults {
		fault.Strike = func(m victim) func() {
			struck++
			return p.sites[struck%2].onAnyMachine(each[struck%2].Faults[i]).Strike(m)
		}
		both.Faults = append(both.Faults, fault)
	}
	for i, change := range each[0].Changes {
		change.Start = func(random *rand.Rand, m victim) { now().Changes[i].Start(random, m) }
		both.Changes = append(both.Changes, change)
	}
	for i, trial := range each[0].Trials {
		trial.Run = func(ctx context.Context, voters []victim) error { return now().Trials[i].Run(ctx, voters) }
		both.Trials = append(both.Trials, trial)
	}
	for i, inspection := range each[0].Inspections {
		inspection.Check = func(ctx context.Context) error { return now().Inspections[i].Check(ctx) }
		both.Inspections = append(both.Inspections, inspection)
	}
	switchover, restore := campaign.Rewind{Name: "switch over", Keeps: campaign.Everything, Start: p.switchOver}, p.sites[0].desk.Restore()
	restore.Start = func(revision int64, voters []victim) { p.sites[p.primary()].desk.Restore().Start(revision, voters) }
	both.Rewinds = []campaign.Rewind{switchover, switchover, restore}
	return both
}
