//go:build long

package integration

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/test/local"
)

func TestLearnerKeepsTryingAndStartsWithTheMemberListAsItIsThen(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 5")
	check, followers := c.Seed(), c.Status().Followers()
	late, removed := followers[0], followers[1]
	c.Signal(syscall.SIGSTOP, late.AgentPID)
	c.Signal(syscall.SIGKILL, late.EtcdPID)
	release := occupy(t, peerAddress(t, late))
	if err := os.RemoveAll(late.DataDir); err != nil {
		t.Fatal(err)
	}
	c.Signal(syscall.SIGCONT, late.AgentPID)
	learner := c.Await("its etcd fails to start as a learner", func(s local.Status) bool {
		m := s.Member(late.Name)
		return m.Role == v1alpha1.RoleLearner && strings.Contains(m.Detail, "address already in use")
	}).Member(late.Name)

	id, err := strconv.ParseUint(removed.ID, 16, 64)
	if err != nil {
		t.Fatal(err)
	}
	client := c.Client(followers[2].ClientURL)
	local.Eventually(t, "the member list to change", func() bool {
		_, err := client.MemberRemove(c.Context(), id)
		return err == nil
	})
	release()
	if after := awaitSuccessor(c, removed); after.Member(late.Name).ID != learner.ID {
		t.Errorf("the learner %s was given up for %s", learner.ID, after.Member(late.Name).ID)
	}
	check()
}

func TestDamagedDiskIsSetAsideAndReplaced(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	check := c.Seed()
	replaced := func(m v1alpha1.MemberStatus, cause member.Fault) {
		awaitSuccessor(c, m)
		local.Says(t, c.Log(m.Name), `"fault":"`+string(cause)+`"`)
		if kept, _ := os.ReadDir(filepath.Join(m.DataDir, "set-aside")); len(kept) != 1 {
			t.Errorf("%s has set aside %v", m.Name, kept)
		}
	}

	followers := c.Status().Followers()
	corrupt, rolledBack := followers[0], followers[1]
	whileDown(t, c, corrupt, func() error {
		return os.WriteFile(filepath.Join(corrupt.DataDir, "etcd/member/snap/db"), bytes.Repeat([]byte("junk"), 1<<15), 0o600)
	})
	replaced(corrupt, member.Corrupt)

	etcdDir, old := filepath.Join(rolledBack.DataDir, "etcd"), filepath.Join(t.TempDir(), "old")
	whileDown(t, c, rolledBack, func() error { return os.CopyFS(old, os.DirFS(etcdDir)) })
	rolledBack = c.Await("it is back", func(s local.Status) bool {
		return s.Healthy() && s.Member(rolledBack.Name).EtcdPID != rolledBack.EtcdPID
	}).Member(rolledBack.Name)
	if _, err := c.Client(rolledBack.ClientURL).Put(c.Context(), "later", "write"); err != nil {
		t.Fatal(err)
	}
	whileDown(t, c, rolledBack, func() error { return errors.Join(os.RemoveAll(etcdDir), os.Rename(old, etcdDir)) })
	replaced(rolledBack, member.RolledBack)
	check()
}

func TestADatabaseThatIsCutShortHealsAtOnce(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	check, cut := c.Seed(), c.Status().Followers()[0]
	database, client := filepath.Join(cut.DataDir, "etcd/member/snap/db"), c.Client(cut.ClientURL)
	for i := range 10 {
		if _, err := client.Put(c.Context(), "/large/"+strconv.Itoa(i), strings.Repeat("x", 80_000)); err != nil {
			t.Fatal(err)
		}
	}
	written, err := client.Get(c.Context(), "/large/9")
	if err != nil {
		t.Fatal(err)
	}
	local.Eventually(t, "the writes to reach the file", func() bool {
		revision, _, _ := dbfile.File(database)
		return revision >= written.Header.Revision
	})
	whileDown(t, c, cut, func() error { return os.Truncate(database, 64<<10) })
	awaitSuccessor(c, cut)
	local.Says(t, c.Log(cut.Name), `"fault":"`+string(member.Corrupt)+`"`)
	check()
}

func TestLostMemberIsReplacedAndDoesNoHarmWhenItReturns(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "healing: {after: 10s}")
	before, check := c.Status(), c.Seed()
	lost := before.Followers()[0]
	c.Signal(syscall.SIGSTOP, lost.AgentPID, lost.EtcdPID)
	c.Await("it is removed", func(s local.Status) bool { return s.Leader != "" && s.Member(lost.Name).ID == "" })
	c.Signal(syscall.SIGCONT, lost.AgentPID, lost.EtcdPID)
	after := c.Await("its successor votes", func(s local.Status) bool { return s.Healthy() && s.Member(lost.Name).Name == "" })
	untouched(t, before, after, lost.Name)
	if _, err := os.Stat(filepath.Join(lost.DataDir, "etcd")); err != nil || after.Leader != before.Leader {
		t.Errorf("its data: %v; the leader went from %s to %s", err, before.Leader, after.Leader)
	}
	check()
}
