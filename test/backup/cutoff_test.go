//go:build e2e

package backup

import (
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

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
	if got := must(stale.Get(c.Context(), "/key/0", clientv3.WithSerializable()))(t); string(got.Kvs[0].Value) != "of the new epoch" {
		t.Errorf("the old majority served %q", got.Kvs[0].Value)
	}
	mustBeWhole(c, t, 1, contents{want.revision, newer.keys})
}
