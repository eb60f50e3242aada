//go:build long

package integration

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func TestWedgedEtcdIsRestartedAndLostQuorumIsNot(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before := c.Status()
	survivor, wedged, held := before.Member(before.Leader), before.Followers()[0], before.Followers()[1]
	c.Signal(syscall.SIGSTOP, wedged.EtcdPID, held.AgentPID, held.EtcdPID)
	c.Await("quorum is lost", func(s local.Status) bool { return s.Is(survivor.Name, member.Isolated) })
	probes(t, survivor, http.StatusOK, http.StatusServiceUnavailable)

	after := c.Await("the wedged etcd is replaced", func(s local.Status) bool {
		return s.Is(wedged.Name, member.Serving) && s.Is(survivor.Name, member.Serving)
	})
	c.Signal(syscall.SIGCONT, held.AgentPID, held.EtcdPID)
	if after.Member(wedged.Name).EtcdPID == wedged.EtcdPID {
		t.Error("the frozen process serves")
	}
	untouched(t, before, c.AwaitHealthy(), wedged.Name)
}

func TestASlowStartIsAliveAndIsNeverKilled(t *testing.T) {
	t.Parallel()
	// This etcd is silent and idle for longer than one that has answered before may be.
	dir := t.TempDir()
	script := "#!/bin/sh\nsleep 23\nexec \"$REAL_ETCD\" etcd \"$@\"\n"
	if err := errors.Join(os.Mkdir(filepath.Join(dir, v1alpha1.DefaultVersion), 0o700), os.WriteFile(filepath.Join(dir, v1alpha1.DefaultVersion, "etcd"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	c := local.New(t)
	c.Env = append(c.Env, "REAL_ETCD="+must(local.Program()))
	c.Start("--etcd-dir", dir, "-f", c.File("replicas: 1"))
	starting := c.Await("etcd runs", func(s local.Status) bool { return len(s.Members) == 1 && s.Members[0].EtcdPID != 0 })
	probes(t, starting.Members[0], http.StatusOK, http.StatusServiceUnavailable)
	untouched(t, starting, c.AwaitHealthy())
}
