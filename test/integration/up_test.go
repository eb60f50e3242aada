//go:build !releases

package integration

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

func TestUpServesEtcdctlAndKeepsItsData(t *testing.T) {
	t.Parallel()
	etcdctl, err := etcdbuild.Etcdctl(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c := local.New(t)
	c.Refused([]string{"status"}, "there is no cluster", "quorate up")
	c.Start()
	local.Eventually(t, "up to say how to connect", func() bool { return strings.Contains(c.Output(), `eval "$(`) })
	before := c.Status()
	if len(before.Members) != 3 || before.FaultTolerance != 1 || before.ClusterID == "" {
		t.Fatalf("status: %+v", before)
	}
	shell := exec.CommandContext(c.Context(), "sh", "-ec", `eval "$1"; "$2" put hello world; "$2" get hello`, "sh", c.Run("env"), etcdctl)
	if out, err := shell.CombinedOutput(); err != nil || string(out) != "OK\nhello\nworld\n" {
		t.Fatalf("etcdctl: %v\n%s", err, out)
	}
	c.Refused([]string{"up"}, "already running")
	for _, m := range before.Members {
		if _, err := register.ReservePorts(addressOf(t, m)); !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("another cluster could take the ports of %s while it is down: %v", m.Name, err)
		}
	}
	c.Refused([]string{"apply", "-f", c.File("replicas: 4")}, "spec.replicas", "use 1, 3, 5 or 7")
	c.Refused([]string{"apply", "-f", c.File("version: 3.7.1")}, "spec.version", "no binary of etcd 3.7.1")
	if now := c.Status(); now.ObservedGeneration != before.ObservedGeneration {
		t.Errorf("a refused file changed the generation to %d", now.ObservedGeneration)
	}

	c.Stop()
	if out, code := c.Try("status"); code != 2 {
		t.Errorf("status of a stopped cluster exited with %d:\n%s", code, out)
	}
	taken := addressOf(t, before.Members[1]).Client()
	release := occupy(t, taken)
	c.Refused([]string{"up"}, "main-1", taken, "address already in use")
	release()

	c.Start("-f", c.File("etcd: {quota: 1Gi}"))
	after := c.Await("the file is rolled out", func(s local.Status) bool { return s.Healthy() && s.ObservedGeneration == 2 })
	if after.ClusterID != before.ClusterID || after.Members[0].ClientURL != before.Members[0].ClientURL {
		t.Errorf("it came back as %+v, and was %+v", after, before)
	}
	local.Says(t, c.Dump("hello"), "hello=world")
}

func TestClusterComesBackAfterEveryProcessIsKilled(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before, check := c.Status(), c.Seed()

	// While `up` is frozen it restarts nothing, so the one agent that is left runs alone.
	c.Signal(syscall.SIGSTOP, c.PID())
	alone := before.Members[0]
	c.Signal(syscall.SIGKILL, before.Members[1].AgentPID, before.Members[2].AgentPID, alone.EtcdPID)
	lonely := c.Await("one member runs alone", func(s local.Status) bool { return s.Is(alone.Name, member.Bootstrapping) })
	probes(t, alone, http.StatusOK, http.StatusServiceUnavailable)
	if out, code := c.Try("status"); code != 2 {
		t.Errorf("status with no quorum exited with %d:\n%s", code, out)
	}
	c.Signal(syscall.SIGCONT, c.PID())
	if back := c.AwaitHealthy(); back.Member(alone.Name).EtcdPID != lonely.Member(alone.Name).EtcdPID {
		t.Error("the member that waited for its peers was restarted")
	}
	probes(t, alone, http.StatusOK, http.StatusOK)

	c.Kill()
	c.Start()
	if after := c.AwaitHealthy(); after.ClusterID != before.ClusterID {
		t.Errorf("the cluster ID went from %s to %s", before.ClusterID, after.ClusterID)
	}
	check()
}

func TestWipedDisksNeverStartASecondCluster(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before, check := c.Status(), c.Seed()
	c.Stop()
	aside := t.TempDir()
	move := func(from, to string) {
		if err := os.RemoveAll(to); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	for _, wiped := range [][]int{{0, 1}, {0, 1, 2}} {
		for _, i := range wiped {
			move(before.Members[i].DataDir, filepath.Join(aside, before.Members[i].Name))
		}
		c.Start()
		now := c.Await("it stalls, and every agent answers", func(s local.Status) bool {
			return s.Reason() == "DataLost" && s.Members[0].AgentPID != 0 && s.Members[1].AgentPID != 0 && s.Members[2].AgentPID != 0
		})
		out, code := c.Try("status")
		if local.Says(t, out, "have lost their data", "nothing is changed or deleted"); code != 2 {
			t.Errorf("status exited with %d", code)
		}
		c.Stop()
		for _, i := range wiped {
			m := now.Members[i]
			if _, err := os.Stat(filepath.Join(m.DataDir, "etcd")); err == nil || m.State != string(member.Waiting) {
				t.Errorf("%s started etcd on an empty disk, or is %s", m.Name, m.State)
			}
			move(filepath.Join(aside, m.Name), m.DataDir)
		}
	}
	c.Start()
	c.AwaitHealthy()
	check()
}
