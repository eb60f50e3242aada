//go:build e2e && !ci && linux

package hosts

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/test/local"
)

func TestEditingTheListAndRebuildingMachines(t *testing.T) {
	s := newSite(t)
	step(t, "a wrong address corrected after two machines have booted", func() {
		s.render(listing("abc", 11, 12, 19))
		s.install(11, 12)
		s.Refused([]string{"apply", "-f", s.File(listing("abc", three...))}, "needs every host", "render")
		s.render(listing("abc", three...))
		s.install(13)
		s.awaitMembers(three...)
	})
	check := s.Seed()
	id := func(number int) string { return s.Status().Member(name(number)).ID }

	step(t, "a rebuilt machine with its old disk", func() {
		before := id(12)
		s.rebuild(12, true)
		if s.awaitMembers(three...); id(12) != before {
			t.Errorf("member %s came back as %s", before, id(12))
		}
	})
	step(t, "a rebuilt machine with an empty disk", func() {
		before := id(11)
		s.rebuild(11, false)
		if s.awaitMembers(three...); id(11) == before {
			t.Errorf("member %s came back under its old ID", before)
		}
	})
	step(t, "a member replaced on its own machine", func() {
		before, traffic := id(13), s.Load()
		s.Run("member", "replace", "h13", "--wait")
		if s.awaitMembers(three...); id(13) == before {
			t.Errorf("member %s is still there", before)
		}
		traffic.MustBeClean()
		s.machine(13).Run("ls /var/lib/quorate/set-aside/*/etcd/member/wal/*.wal")
	})
	step(t, "three to five, applied before the machines are up", func() {
		five := listing("abc", 11, 12, 13, 14, 15)
		local.Says(t, s.render(five), "quorate apply")
		local.Says(t, s.Run("plan", "-f", s.File(five)), "adding h15 as a learner", "survives the loss of 2 members")
		traffic := s.Load()
		s.Run("apply", "-f", s.File(five))
		s.install(14, 15)
		s.awaitMembers(11, 12, 13, 14, 15)
		traffic.MustBeClean()
	})
	step(t, "five to three", func() {
		traffic := s.Load()
		s.Apply(listing("abc", 13, 14, 15))
		s.awaitMembers(13, 14, 15)
		traffic.MustBeClean()
	})
	step(t, "a dead machine's member moved to one that had left", func() {
		s.machine(14).PowerOff()
		s.Apply(listing("abc", 11, 13, 15))
		s.awaitMembers(11, 13, 15)
	})
	step(t, "stopped and started again", func() {
		s.Apply(listing("abc", 11, 13, 15) + "\nreplicas: 0")
		s.machine(11).Reboot()()
		s.Await("it stays stopped", func(status local.Status) bool { return status.Is("h11", member.Stopped) })
		s.Apply(listing("abc", 11, 13, 15))
	})
	check()
	step(t, "every data disk lost", func() { s.loseEveryDataDisk(11, 13, 15) })
}

func (s *site) rebuild(number int, keepData bool) {
	m := s.machine(number)
	m.PowerOff()
	if m.NewSystemDisk(); !keepData {
		m.NewDataDisk()
	}
	s.install(number)
}

func (s *site) loseEveryDataDisk(numbers ...int) {
	for _, number := range numbers {
		s.machine(number).PowerOff()
		s.machine(number).NewDataDisk()
	}
	for _, number := range numbers {
		s.machine(number).PowerOn()
		s.machine(number).Run("sh /root/host/install.sh; systemctl start quorate-agent")
		s.machine(number).Run("grep -q founders /etc/quorate/state/seed.json")
	}
	s.Await("no second cluster is founded", func(status local.Status) bool { return status.Reason() == "DataLost" })
}

// storedSpecs returns what each machine has on its own disk.
func (s *site) storedSpecs(numbers ...int) map[string]bool {
	specs := map[string]bool{}
	for _, number := range numbers {
		specs[s.machine(number).Run(`grep -E '"(generation|snapshot-count)"' /var/lib/quorate/record.json | tr -d ' \n'`)] = true
	}
	return specs
}

func TestAppliesNeverForkTheSpec(t *testing.T) {
	s := newSite(t)
	s.render(listing("abc", three...))
	s.install(three...)
	s.awaitMembers(three...)
	s.Run("pause") // What is stored matters here, not its rollout.
	spec := func(count int) string {
		return s.File(listing("abc", three...) + fmt.Sprintf("\netcd: {flags: {snapshot-count: %d}}", count))
	}
	agree := func() (stored string) {
		local.Eventually(t, "every machine to hold one spec", func() bool {
			specs := s.storedSpecs(three...)
			for stored = range specs {
				break
			}
			return len(specs) == 1
		})
		return stored
	}

	alone := s.machine(11)
	alone.Unplug()
	apply := s.Command(context.Background(), "apply", "-f", spec(11111))
	argv := alone.Beside(apply.Args...)
	minority := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	minority.Env = apply.Env
	if out, err := minority.CombinedOutput(); err == nil || !strings.Contains(string(out), "not confirmed") {
		t.Errorf("an apply beside one host of three: %v\n%s", err, out)
	}
	local.Says(t, s.Run("apply", "-f", spec(22222)), "stored as generation 3")
	alone.Plug()
	local.Says(t, agree(), `"generation":3`, "22222")

	outputs := make([]string, 6)
	var applies sync.WaitGroup
	for i := range outputs {
		file := spec(30000 + i)
		applies.Go(func() { outputs[i], _ = s.Try("apply", "-f", file) })
	}
	applies.Wait()
	newest, winner, taken := 0, 0, map[int]bool{}
	for i, out := range outputs {
		var generation int
		if _, err := fmt.Sscanf(out, "main: stored as generation %d", &generation); err != nil || taken[generation] {
			t.Fatalf("applies at once were told: %q", outputs)
		}
		if taken[generation] = true; generation > newest {
			newest, winner = generation, 30000+i
		}
	}
	local.Says(t, agree(), fmt.Sprintf(`"generation":%d`, newest), fmt.Sprint(winner))
	s.Run("resume", "--wait")
}

func TestOneOfAPairOutlivesEitherZone(t *testing.T) {
	s := newSite(t)
	local.Says(t, s.render(listing("ab", 11, 12, 13, 14, 15, 16), "--pair"), "losing zone a costs quorum", "losing zone b costs quorum")
	s.install(11, 12, 13, 14, 15, 16)
	clusters := map[string]*local.Cluster{}
	for _, zone := range []string{"a", "b"} {
		c := local.New(t)
		c.Dir = filepath.Join(s.Dir, "main-"+zone)
		c.Env, clusters[zone] = append(c.Env, "QUORATE_DIR="+c.Dir), c
		c.AwaitHealthy()
		local.Says(t, c.Run("apply", "-f", hostdir.Dir(c.Dir).Path("etcdcluster.yaml")), "unchanged")
	}
	for _, loss := range []struct {
		zone, other string
		machines    []int
	}{{"a", "b", []int{11, 13, 15}}, {"b", "a", []int{12, 14, 16}}} {
		for _, number := range loss.machines {
			s.machine(number).PowerOff()
		}
		lost, kept := clusters[loss.zone], clusters[loss.other]
		lost.Await("its last member has no leader", func(status local.Status) bool { return status.Reason() == "NoQuorum" })
		survivors := kept.Await("it has a leader", func(status local.Status) bool { return status.Is(status.Leader, member.Serving) })
		if _, err := kept.Client(survivors.Member(survivors.Leader).ClientURL).Put(kept.Context(), "lost", loss.zone); err != nil {
			t.Errorf("without zone %s, main-%s: %v", loss.zone, loss.other, err)
		}
		_, without := lost.Try("status")
		_, with := kept.Try("status")
		if without != 2 || with != 1 {
			t.Errorf("without zone %s, status exits with %d and %d", loss.zone, without, with)
		}
		for _, number := range loss.machines {
			s.machine(number).PowerOn()
		}
		lost.AwaitHealthy()
		kept.AwaitHealthy()
	}

	step(t, "the disks of two clusters mixed up", func() {
		s.machine(15).PowerOff()
		s.machine(16).PowerOff()
		s.machine(15).SwapDataDisks(s.machine(16))
		for zone, number := range map[string]int{"a": 15, "b": 16} {
			s.machine(number).PowerOn()
			c := clusters[zone]
			c.Await("the disk is noticed", func(status local.Status) bool { return status.Reason() == "ForeignData" })
			local.Says(t, c.Run("apply", "-f", hostdir.Dir(c.Dir).Path("etcdcluster.yaml")), "unchanged")
			c.Run("member", "replace", name(number), "--wait")
			c.AwaitHealthy()
			s.machine(number).Run("ls /var/lib/quorate/set-aside/*/etcd/member/wal/*.wal /var/lib/quorate/record.json.foreign-*")
		}
	})
}
