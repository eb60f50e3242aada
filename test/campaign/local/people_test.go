//go:build e2e && soak

package local

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/test/campaign"
)

var shards = flag.String("shards", "", "a directory that keeps the seeds which have passed, so that they are not run again")

// largestValue leaves room for the key within etcd's limit of 1.5 MiB.
const largestValue = 1535 << 10

// TestPeople adds to TestCampaign what people do, power cuts, a store that fails, and inspections.
func TestPeople(t *testing.T) {
	for i := range uint64(*clusters) {
		if campaign.Shards(*shards).Has("local", *seed+i) {
			continue
		}
		t.Run(fmt.Sprint("seed ", *seed+i), func(t *testing.T) {
			t.Parallel()
			var result campaign.Result
			t.Cleanup(func() { // It is the last, so the agents' logs have been looked at.
				if !t.Failed() {
					must(0, campaign.Shards(*shards).Keep("local", result))
				}
			})
			with := options(*seed+i, *faults)
			with.LargestValue = largestValue
			if result = campaign.Run(t.Context(), newSite(t).withPeople(), with); len(result.Violations) > 0 {
				t.Fatal(result)
			}
			t.Log(result, result.Kinds)
		})
	}
}

func (s *site) withPeople() campaign.Subject {
	subject := s.subject()
	subject.Faults = append(subject.Faults, s.hardFaults()...)
	subject.Changes = append(subject.Changes, s.habits()...)
	subject.Inspections = s.inspections()
	subject.Rewinds = []campaign.Rewind{
		{Name: "restore", Exact: true, Start: func(revision int64, _ []victim) {
			s.insist("restore", "--revision", strconv.FormatInt(revision, 10), "--confirm", "main")
		}},
		{Name: "lose most disks, and recover", Start: func(_ int64, voters []victim) {
			for _, m := range voters[1:] {
				s.wipe(m)
				s.signal(syscall.SIGKILL, m, isAny)
			}
			s.insist("recover", "--confirm", "main")
		}},
	}
	return subject
}

// insist is a person who runs a command until it works, or a storm is long over.
func (s *site) insist(args ...string) {
	s.working.Add(1)
	s.finished.Go(func() {
		defer s.working.Add(-1)
		var out string
		for deadline, code := time.Now().Add(3*time.Minute), 0; time.Now().Before(deadline); time.Sleep(time.Second) {
			if out, code = s.Try(args...); code == 0 {
				return
			}
		}
		s.t.Errorf("%v never worked:\n%s", args, out)
	})
}

// interrupt kills a command at some moment of its work.
func (s *site) interrupt(after time.Duration, args ...string) {
	s.working.Add(1)
	s.finished.Go(func() {
		defer s.working.Add(-1)
		ctx, cancel := context.WithTimeout(context.Background(), after)
		defer cancel()
		_ = s.Command(ctx, args...).Run()
	})
}

func (s *site) habits() []campaign.Change {
	anyCommand := func(random *rand.Rand, m victim) []string {
		commands := [][]string{
			{"restart", "--wait"}, {"defrag", "--timeout=30s"}, {"backup", "now"}, {"backup", "verify"}, {"certs", "rotate"},
			{"member", "replace", m.Name}, {"restore", "--dry-run"}, {"recover", "--dry-run"}, {"apply", "-f", s.spec(3, random.IntN(2))},
		}
		return commands[random.IntN(len(commands))]
	}
	return []campaign.Change{
		{Name: "cut a command short", Start: func(random *rand.Rand, m victim) {
			s.interrupt(time.Duration(random.Int64N(int64(time.Second))), anyCommand(random, m)...)
		}},
		{Name: "run a command twice at once", Start: func(random *rand.Rand, m victim) {
			args := anyCommand(random, m)
			s.interrupt(30*time.Second, args...)
			s.interrupt(30*time.Second, args...)
		}},
		// Each later manifest is a stale one, which has no users.
		{Name: "change the users", Start: func(random *rand.Rand, _ victim) {
			users := fmt.Sprintf("\nauth: {users: [{name: app-%d, permissions: [{prefix: /app/}]}]}", random.IntN(3))
			s.background([]string{"apply", "-f", s.File(s.specText(3, 0) + users)})
		}},
		{Name: "undo a neighbour's prefix", Start: func(*rand.Rand, victim) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			if put, err := s.client.Put(ctx, "/campaign./key", "it sorts just before the clients' keys"); err == nil {
				s.interrupt(30*time.Second, "undo", "--prefix", "/campaign.", "--revision", strconv.FormatInt(put.Header.Revision-1, 10), "--confirm", "main")
			}
		}},
	}
}
