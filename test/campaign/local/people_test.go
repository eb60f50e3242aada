//go:build e2e && soak

package local

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/etcdbuild"
)

var (
	shards = flag.String("shards", "", "a directory that keeps the seeds which have passed")
	resume = flag.Bool("resume", false, "leave out the seeds that -shards has")
)

var _ = needs(func() error {
	_, err := etcdbuild.Etcd(context.Background(), etcdbuild.V36)
	return err
})

// TestPeople adds to TestCampaign what people do, power cuts, a store and clocks that fail, and inspections.
func TestPeople(t *testing.T) {
	t.Parallel()
	founded := func(t *testing.T) campaign.Subject { return plannedSite(t).peopled() }
	guarded := func(t *testing.T) campaign.Subject {
		s := plannedSite(t)
		s.auth = true
		return s.peopled()
	}
	for i := range uint64(*clusters) {
		seed := *seed + i
		if *resume && campaign.Shards(*shards).Has("local", seed) {
			continue
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			var result campaign.Result
			t.Cleanup(func() { // It is the last, so the agents' logs have been looked at.
				if !t.Failed() {
					must(0, campaign.Shards(*shards).Keep("local", result))
				}
			})
			with := options(seed, *faults)
			with.LargestValue = campaign.LargestValue
			subject := []func(*testing.T) campaign.Subject{twoSites, founded, adopted, guarded}[seed%4]
			if result = campaign.Run(t.Context(), subject(t), with); len(result.Violations) > 0 {
				t.Fatal(result)
			}
			t.Log(result)
		})
	}
}

// peopled founds a cluster that can run another release of etcd.
func (s *site) peopled() campaign.Subject {
	s.UseEtcd(etcdbuild.V36)
	s.found(s.specText(3, 0))
	return s.withPeople()
}

func (s *site) withPeople() campaign.Subject {
	subject := s.subject()
	subject.Faults = slices.Concat(subject.Faults, s.hardFaults(), s.clockFaults())
	subject.Changes = slices.Concat(subject.Changes, s.desk.Habits(s.client), s.habits())
	subject.Trials, subject.Inspections = s.trials(), s.inspections()
	subject.Rewinds = []campaign.Rewind{
		s.desk.Restore(),
		s.desk.Recover(func(lost []victim) {
			for _, m := range lost {
				s.wipe(m)
				s.signal(syscall.SIGKILL, m, isAny)
			}
		}),
		{Name: "roll every disk back", InPlace: true, Start: s.rollBack},
	}
	return subject
}

// habits need files of their own. Each manifest is stale in all but its own subject.
func (s *site) habits() []campaign.Change {
	stale := s.t.TempDir()
	system(s.t, "", "sh", "-ec", `tar -C "$1" --exclude=./data --exclude=./logs -c . | tar -C "$2" -x`, "sh", s.Dir, stale)
	return []campaign.Change{
		{Name: "change the users", Start: func(random *rand.Rand, _ victim) {
			users := fmt.Sprintf("users: [{name: app-%d, permissions: [{prefix: /app/}]}]", random.IntN(3))
			s.desk.Try([]string{"apply", "-f", s.File(s.specWith(3, 0, users))})
		}},
		{Name: "downgrade etcd, and upgrade it", Start: func(*rand.Rand, victim) {
			older, newer := s.File("version: "+etcdbuild.V36+"\n"+s.specText(3, 0)), s.spec(3, 0)
			s.desk.Go(func() {
				_, _ = s.desk.Run(time.Minute, "apply", "--wait", "-f", older)
				s.desk.Insist("apply", "-f", newer)
			})
		}},
		{Name: "use a stale directory", Start: func(random *rand.Rand, m victim) {
			for _, args := range [][]string{campaign.AnyCommand(random, m), {"apply", "-f", s.spec(3, random.IntN(2))}} {
				s.desk.Go(func() { _, _ = s.desk.Run(30*time.Second, append([]string{"--dir", stale}, args...)...) })
			}
		}},
	}
}
