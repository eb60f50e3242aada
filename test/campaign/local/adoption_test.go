//go:build e2e && soak

package local

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

// adopted begins as bare etcd. Each later manifest still says to adopt that.
func adopted(t *testing.T) campaign.Subject {
	old := local.NewBare(t, []string{os.Getenv(programVariable), "etcd"}, 3, true)
	old.Start()
	ca := pki.Dir(t.TempDir())
	must(0, ca.Write(pki.Files{pki.TLSCert: old.Authority[pki.ClientCACert], pki.TLSKey: old.Authority[pki.ClientCAKey]}))
	s := plannedSite(t)
	s.base = fmt.Sprintf("tls: {ca: %s}\nadopt: {endpoints: [\"%s\"], credentials: %s}\n", ca, strings.Join(old.Endpoints(), `", "`), old.Credentials())
	s.others = old.Endpoints
	s.UseEtcd(etcdbuild.V36)
	s.up(s.specText(3, 0))
	s.Await("it has a machine", func(local.Status) bool { return len(s.machines()) > 0 })
	s.client = s.dial(hostdir.Dir(s.Dir).Credentials())

	subject := s.withPeople()
	subject.Opening.Name = "adopt a running etcd"
	for _, fault := range subject.Faults {
		subject.Opening.Faults = append(subject.Opening.Faults, s.onAnyMachine(fault))
	}
	var restarting sync.Mutex
	for _, m := range old.Members {
		subject.Opening.Faults = append(subject.Opening.Faults, campaign.Fault{Name: "kill -9 of an old member", Strike: func(victim) func() {
			if !restarting.TryLock() {
				return nil
			}
			m.Stop(syscall.SIGKILL)
			return func() {
				old.Start(m)
				restarting.Unlock()
			}
		}})
	}
	return subject
}

// onAnyMachine is for members that may not vote yet. They take turns.
func (s *site) onAnyMachine(fault campaign.Fault) campaign.Fault {
	strike := fault.Strike
	fault.Strike = func(victim) func() {
		machines := s.machines()
		if len(machines) == 0 {
			return nil
		}
		return strike(machines[int(s.rules.Add(1))%len(machines)])
	}
	return fault
}
