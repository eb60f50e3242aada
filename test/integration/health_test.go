//go:build !releases

package integration

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
	"quorate.dev/quorate/test/local"
)

func scrape(t *testing.T, m v1alpha1.MemberStatus) etcdlink.Metrics {
	t.Helper()
	code, body := local.Get(m.ProbeURL + "/metrics")
	if code != http.StatusOK {
		t.Fatalf("metrics of %s: %d %s", m.Name, code, body)
	}
	return etcdlink.Metrics(body)
}

func TestAskingCostsEtcdNothing(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	m := c.Status().Members[0]
	requests := func() float64 {
		metrics := scrape(t, m)
		return metrics.Sum("grpc_server_started_total", nil) + metrics.Sum("etcd_server_healthchecks_total", nil)
	}
	handle, err := hostdir.Dir(c.Dir).Open()
	if err != nil {
		t.Fatal(err)
	}
	defer handle.Close()
	survey, err := handle.Survey(c.Context())
	if err != nil {
		t.Fatal(err)
	}
	later := func(than float64) (count float64) {
		local.Eventually(t, "a later scrape", func() bool { count = requests(); return count > than })
		return count
	}
	// The first scrapes may be from before the coordinator's last looks at the new cluster.
	before := later(later(requests()))
	began := time.Now()
	var askers sync.WaitGroup
	for i := range 1000 {
		askers.Go(func() {
			if i%2 == 0 {
				probes(t, m, http.StatusOK, http.StatusOK)
			} else {
				observe.Collect(c.Context(), []agentapi.Agent{survey.Agents["main-0"]}, observe.Cached)
			}
		})
	}
	askers.Wait()
	after := later(before)
	// With nobody asking, the agent makes three requests a second. A scrape may be a second old.
	if allowed := 3 * (time.Since(began).Seconds() + 3); before == 0 || after-before > allowed {
		t.Errorf("etcd counted %v requests, from %v; its agent alone makes at most %.0f", after-before, before, allowed)
	}

	var top struct{ Members []display.Usage }
	local.Eventually(t, "top to have values", func() bool {
		return json.Unmarshal([]byte(c.Run("top", "-o", "json")), &top) == nil && top.Members[0].Measured != nil
	})
	if usage := top.Members[0]; usage.ResidentBytes < 1<<20 || usage.QuotaBytes != 2<<30 || usage.DBBytes == 0 || usage.FsyncSeconds == 0 {
		t.Errorf("top: %+v", usage.Measured)
	}
	local.Says(t, c.Run("top"), "0% of 2 GiB")
}

func TestDrainMovesClientsAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before, traffic := c.Status(), c.Load()
	leader, second, last := before.Member(before.Leader), before.Followers()[0], before.Followers()[1]
	local.Says(t, c.Run("member", "can-stop", leader.Name), "yes")
	c.Refused([]string{"member", "drain", "main-9"}, "no member", "main-0, main-1, main-2")

	c.Run("member", "drain", leader.Name)
	drained := c.Status()
	if drained.Leader == leader.Name || drained.FaultTolerance != 1 || scrape(t, leader).Sum("quorate_agent_gate_connections", nil) != 0 {
		t.Errorf("after the drain: %+v", drained)
	}
	probes(t, leader, http.StatusOK, http.StatusServiceUnavailable)

	c.Signal(syscall.SIGTERM, leader.AgentPID)
	c.Await("it is back, and drained", func(s local.Status) bool {
		return s.Member(leader.Name).AgentPID != leader.AgentPID && s.Is(leader.Name, member.Maintenance)
	})
	c.Run("member", "drain", second.Name)
	c.Refused([]string{"member", "drain", last.Name}, "last member that serves")
	c.Refused([]string{"member", "can-stop", last.Name}, "last member that serves")
	c.Run("member", "resume", leader.Name)
	probes(t, leader, http.StatusOK, http.StatusOK)
	c.Run("member", "drain", second.Name, "--for", "1s")
	c.Await("the drain has run out", func(s local.Status) bool { return s.Is(second.Name, member.Serving) })
	traffic.MustBeClean()

	frozen := c.Status().Followers()[0]
	c.Signal(syscall.SIGSTOP, frozen.EtcdPID)
	if out, code := c.Try("member", "can-stop", c.Status().Followers()[1].Name); code != 1 || !strings.Contains(out, "a quorum is 2") {
		t.Errorf("can-stop beside a frozen member: %d %s", code, out)
	}
	c.Signal(syscall.SIGCONT, frozen.EtcdPID)
}

func TestAnAlarmRestartsNothingAndLeavesMembersReady(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	c.Run("pause") // Otherwise the alarm would be cleared.
	before := c.Status()
	m := before.Members[0]
	for _, alarm := range []pb.AlarmType{pb.AlarmType_NOSPACE, pb.AlarmType_CORRUPT} {
		raise(c, alarm, m)
		c.Await("the alarm is seen", func(s local.Status) bool { return slices.Contains(s.Members[0].Alarms, alarm.String()) })
		probes(t, m, http.StatusOK, http.StatusOK)
	}
	untouched(t, before, c.Status())
}
