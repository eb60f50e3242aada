package backup

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func signal(c *local.Cluster, signal syscall.Signal, members ...v1alpha1.MemberStatus) {
	for _, m := range members {
		c.Signal(signal, m.AgentPID, m.EtcdPID)
	}
}

// destroy leaves each member with an agent on an empty disk.
func destroy(c *local.Cluster, t *testing.T, members ...v1alpha1.MemberStatus) {
	signal(c, syscall.SIGSTOP, members...)
	for _, m := range members {
		check(t, os.RemoveAll(m.DataDir))
	}
	signal(c, syscall.SIGKILL, members...)
	c.Await("the loss is seen", func(s local.Status) bool {
		for _, m := range members {
			if !s.Is(m.Name, member.Waiting) {
				return false
			}
		}
		return s.Reason() == "DataLost"
	})
}

func mustBeWhole(c *local.Cluster, t *testing.T, epoch int64, want contents) {
	t.Helper()
	if status := c.AwaitHealthy(); status.ReadyReplicas != 3 || status.Epoch != epoch {
		t.Errorf("after the recovery: %+v", status)
	}
	for _, endpoint := range c.Endpoints() {
		if got := read(c, t, c.Client(endpoint)); got.keys != want.keys || got.revision <= want.revision {
			t.Errorf("%s holds, at revision %d:\n%s\nand at %d the cluster held:\n%s", endpoint, got.revision, got.keys, want.revision, want.keys)
		}
	}
}

func TestRecoverFromTheLastDiskThroughACrash(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 3")
	status := c.Status()
	survivor := status.Followers()[1]
	want := write(c, t, "kept", survivor.ClientURL)
	destroy(c, t, status.Member(status.Leader), status.Followers()[0])
	local.Says(t, c.Run("recover", "--dry-run"), fmt.Sprintf("revision %d, with 4 keys, from the disk of %s", want.revision, survivor.Name), "its disk is empty", "may be lost", "backups are off")

	command := c.Command(c.Context(), "recover", "--confirm", "main")
	check(t, command.Start())
	c.Await("the new epoch is recorded", func(s local.Status) bool { return s.Epoch == 1 })
	check(t, command.Process.Kill())
	_ = command.Wait()
	c.Kill()
	c.Start()
	mustBeWhole(c, t, 1, want)
}
