//go:build e2e

package local

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/sys/child"
	"quorate.dev/quorate/test/local"
)

func clientsOf(m victim) float64 {
	_, metrics := local.Get(m.ProbeURL + "/metrics")
	return etcdlink.Metrics(metrics).Sum("quorate_agent_gate_connections", nil)
}

// balancerPort is free, since the network namespace is the tests' own.
const balancerPort = 12379

func startHAProxy(t *testing.T, members []victim) {
	config := fmt.Sprintf(`defaults
  mode tcp
  timeout connect 1s
  timeout client 1h
  timeout server 1h
listen etcd
  bind 127.0.0.1:%d
  balance leastconn
  option httpchk GET /readyz
  timeout check 2s
  default-server check inter 200ms fall 1 rise 1
`, balancerPort)
	for _, m := range members {
		config += fmt.Sprintf("  server %s %s port %s\n", m.Name, strings.TrimPrefix(m.ClientURL, "https://"), m.ProbeURL[strings.LastIndex(m.ProbeURL, ":")+1:])
	}
	path := filepath.Join(t.TempDir(), "haproxy.cfg")
	write(t, path, config)
	exited := must(child.Start(exec.CommandContext(t.Context(), "haproxy", "-db", "-f", path)))
	t.Cleanup(func() { <-exited })
}

func TestDrainBehindHAProxyFailsNoRequest(t *testing.T) {
	t.Parallel()
	c := local.NewWith(t, os.Getenv(programVariable), t.TempDir())
	c.Start("-f", c.File("drainDelay: 1s"))
	members, url := c.AwaitHealthy().Members, fmt.Sprint("https://127.0.0.1:", balancerPort)
	startHAProxy(t, members)
	local.AwaitPort(t, url)
	var traffics []*local.Traffic
	for range 4 {
		traffics = append(traffics, c.LoadThrough(c.Client(url), load.Options{Writers: 4, Pause: 50 * time.Millisecond}))
	}
	moved := 0.0
	for _, m := range members {
		moved += clientsOf(m)
		c.Run("member", "drain", m.Name)
		if code, _ := local.Get(m.ProbeURL + "/readyz"); code == http.StatusOK || clientsOf(m) > 0 {
			t.Errorf("%s is drained, answers /readyz with %d, and has %v clients", m.Name, code, clientsOf(m))
		}
		c.Run("member", "resume", m.Name)
	}
	for _, traffic := range traffics {
		traffic.MustBeClean()
	}
	if moved < float64(len(traffics)) {
		t.Errorf("only %v connections had to move", moved)
	}
}

func (s *site) awaitWrite(m victim) {
	client := s.Client(m.ClientURL)
	local.Eventually(s.t, "a write", func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := client.Put(ctx, "key", "")
		return err == nil
	})
}

func TestClientsLeaveAPartitionedMemberAndWritesOutliveAZone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	check, cutOff := s.Seed(), s.Status().Followers()[0]
	s.awaitWrite(cutOff)
	began, heal := time.Now(), s.partition(cutOff)
	local.Eventually(t, "the clients to be sent away", func() bool { return clientsOf(cutOff) == 0 })
	t.Logf("the clients of a partitioned member were sent away after %s", time.Since(began).Round(time.Millisecond))
	heal()

	before := s.AwaitHealthy()
	survivor := s.Client(before.Followers()[0].ClientURL)
	term := func() uint64 { return must(survivor.Get(s.Context(), "key")).Header.RaftTerm }
	first := term()
	began, heal = time.Now(), s.powerOff(before.Member(before.Leader))
	s.awaitWrite(before.Followers()[0])
	t.Logf("writes went on %s after the leader's zone lost power; the term went from %d to %d", time.Since(began).Round(time.Millisecond), first, term())
	heal()
	s.AwaitHealthy()
	check()
}

func TestFullDiskGivesOneMessageAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mount := func(flags uintptr, size string) {
		if err := syscall.Mount("disk", dir, "tmpfs", flags, "size="+size); err != nil {
			t.Fatal(err)
		}
	}
	mount(0, "8k")
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	c := local.NewWith(t, os.Getenv(programVariable), dir)
	up := []string{"up", "-f", c.File("replicas: 1")}
	refused := func() {
		t.Helper()
		if out, code := c.Try(up...); code == 0 || strings.Count(out, "\n") != 1 || !strings.Contains(out, "is full") {
			t.Errorf("exit code %d:\n%s", code, out)
		}
	}
	refused()
	mount(syscall.MS_REMOUNT, "200m")
	c.Start(up[1:]...)
	c.AwaitHealthy()
	check := c.Seed()
	c.Stop()

	filler := filepath.Join(dir, "filler")
	if os.WriteFile(filler, make([]byte, 200<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	refused()
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	c.Start()
	c.AwaitHealthy()
	check()
}
