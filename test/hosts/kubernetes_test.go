//go:build e2e && !ci && linux

package hosts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/clients/apiserver"
	"quorate.dev/quorate/test/local"
)

var three = []int{11, 12, 13}

func TestKubernetesOnThreeHosts(t *testing.T) {
	s := newSite(t)
	local.Says(t, s.render(listing("abc", three...)), "survives the loss of any one zone")
	step(t, "boot from cloud-init, the first host last", s.bootFromCloudInit)
	check := s.Seed()

	flags, err := os.ReadFile(filepath.Join(s.Dir, "clients", "kube-apiserver.flags"))
	if err != nil {
		t.Fatal(err)
	}
	api := apiserver.Start(t, strings.Split(strings.ReplaceAll(strings.TrimSpace(string(flags)), "/etc/kubernetes", filepath.Join(s.Dir, "clients")), "\n"))
	planned := func(what string, do func()) {
		step(t, what, func() {
			traffic, writes := s.Load(), api.Write()
			do()
			s.awaitMembers(three...)
			traffic.MustBeClean()
			writes.MustBeClean()
		})
	}
	planned("a rolling update", func() { s.Apply(listing("abc", three...) + "\netcd: {flags: {snapshot-count: 20000}}") })
	planned("a reboot of each host", func() {
		for _, number := range three {
			s.machine(number).Reboot()()
			s.awaitMembers(three...)
		}
	})
	planned("a reboot of all at once", s.rebootAllAtOnce)
	for _, number := range three {
		step(t, "the loss of the zone of "+name(number), func() {
			s.machine(number).PowerOff()
			t.Logf("the API server served steadily again after %s", api.AwaitSteady().Round(100*time.Millisecond))
			s.machine(number).PowerOn()
			s.awaitMembers(three...)
		})
	}
	step(t, "a power cut to all", func() {
		for _, number := range three {
			s.machine(number).PowerOff()
		}
		for _, number := range slices.Backward(three) {
			s.machine(number).PowerOn()
		}
		api.AwaitSteady() // Before anything has spoken to an agent.
		s.awaitMembers(three...)
	})
	check()
}

func (s *site) bootFromCloudInit() {
	boot := func(number int) func() {
		return s.machine(number).BootWith(filepath.Join(s.files(number), "cloud-init.yaml"))
	}
	for _, await := range []func(){boot(13), boot(12)} {
		await()
	}
	s.Await("founding waits for the first host", func(status local.Status) bool {
		return status.Is("h12", member.Waiting) && status.Is("h13", member.Waiting) && status.Reason() == "Founding"
	})
	if state := s.machine(12).Run("systemctl is-system-running --wait || true; systemctl is-active quorate-agent"); !strings.HasSuffix(state, "active") {
		s.t.Errorf("while it waits for its peers, the unit is %s", state)
	}
	boot(11)()
	s.awaitMembers(three...)
}

func (s *site) rebootAllAtOnce() {
	began := time.Now()
	var waits []func()
	for _, number := range three {
		waits = append(waits, s.machine(number).Reboot())
	}
	for _, await := range waits {
		await()
	}
	s.awaitMembers(three...)
	var all []absence
	for _, number := range three {
		var own []absence
		local.Eventually(s.t, "the journal of "+name(number), func() bool {
			own = s.absences(number, began)
			return len(own) > 0 && !own[len(own)-1].to.IsZero()
		})
		all = append(all, own...)
	}
	slices.SortFunc(all, func(a, b absence) int { return a.from.Compare(b.from) })
	for i := 1; i < len(all); i++ {
		if all[i].from.Before(all[i-1].to) {
			s.t.Errorf("two members were away at once: %v and %v", all[i-1], all[i])
		}
	}
}
