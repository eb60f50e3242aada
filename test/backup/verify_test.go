//go:build long

package backup

import (
	"slices"
	"syscall"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/local"
)

// A verification that runs out of memory may take its member's etcd with it.
func TestNoVerificationIsBegunWithNoVoteToSpare(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, store.spec())
	status := c.Await("a follower writes the backups", func(s local.Status) bool { return backedUp(s).Reason == "BackedUp" && s.Backup.Member != s.Leader })
	idle := slices.DeleteFunc(status.Followers(), func(m v1alpha1.MemberStatus) bool { return m.Name == status.Backup.Member })[0]
	c.Run("backup", "verify")
	c.Signal(syscall.SIGSTOP, idle.AgentPID, idle.EtcdPID)
	defer c.Signal(syscall.SIGCONT, idle.AgentPID, idle.EtcdPID)
	c.Refused([]string{"backup", "verify"}, "no vote to spare")
	c.Run("backup", "verify", "--from", store.url())
}
