package backup

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/member"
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

func TestACutOffMajorityServesNoClientOnItsReturn(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, store.spec())
	status := c.Await("a follower writes the backups", func(s local.Status) bool {
		return s.Backup != nil && s.Backup.Member != s.Leader && s.Backup.Revision > 0
	})
	survivor, majority := status.Followers()[0], []v1alpha1.MemberStatus{status.Member(status.Leader), status.Member(status.Backup.Member)}
	if survivor.Name == status.Backup.Member {
		survivor = status.Followers()[1]
	}
	// The survivor misses the last writes, so only the backup has them.
	c.Signal(syscall.SIGSTOP, survivor.AgentPID, survivor.EtcdPID)
	want := write(c, t, "only in the backup", majority[0].ClientURL)
	awaitBackup(c, want.revision)
	stale := c.Client(majority[0].ClientURL, majority[1].ClientURL)
	read(c, t, stale)
	signal(c, syscall.SIGSTOP, majority...)
	defer signal(c, syscall.SIGCONT, majority...)
	signal(c, syscall.SIGKILL, survivor)
	c.Await("the survivor is back", func(s local.Status) bool { return s.Is(survivor.Name, member.Bootstrapping) })

	local.Says(t, c.Run("recover", "--confirm", "main"), "epoch 1 began", "/snapshots/")
	if got := read(c, t, c.Client(survivor.ClientURL)); got.keys != want.keys {
		t.Errorf("the survivor holds:\n%s\nand the backup had:\n%s", got.keys, want.keys)
	}
	newer := write(c, t, "of the new epoch", survivor.ClientURL)

	signal(c, syscall.SIGCONT, majority...)
	c.Await("the old majority has heard of the new epoch", func(s local.Status) bool {
		return s.Member(majority[0].Name).EtcdPID != majority[0].EtcdPID && s.Member(majority[1].Name).EtcdPID != majority[1].EtcdPID &&
			!s.Is(majority[0].Name, member.Unreachable) && !s.Is(majority[1].Name, member.Unreachable)
	})
	// Even a read that needs no quorum waits until one of them has joined the new epoch.
	ctx, cancel := context.WithTimeout(t.Context(), local.Patience+time.Second)
	defer cancel()
	if got := must(stale.Get(ctx, "/key/0", clientv3.WithSerializable()))(t); string(got.Kvs[0].Value) != "of the new epoch" {
		t.Errorf("the old majority served %q", got.Kvs[0].Value)
	}
	mustBeWhole(c, t, 1, contents{want.revision, newer.keys})
}
