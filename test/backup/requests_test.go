//go:build long

package backup

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func TestARestoreThatIsPausedOrCalledOffNeverFires(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	spec := "replicas: 1\n" + store.spec()
	c := local.Up(t, spec)
	awaitBackup(c, 1)
	awaitBackup(c, write(c, t, "early").revision)

	// A pipe in a snapshot's place holds each request for as long as the test likes.
	snapshot := store.files(t, "snapshots")[0]
	held := strings.Replace(snapshot, "0000000000000000001-", "0000000000000000002-", 1)
	if held == snapshot {
		t.Fatalf("the first snapshot is %s", snapshot)
	}
	check(t, syscall.Mkfifo(held, 0o600))
	for id, interrupt := range map[string][][]string{"paused": {{"pause"}, {"resume"}}, "called-off": {{"restore", "--cancel"}}} {
		c.Run("apply", "-f", c.File(spec+fmt.Sprintf("\nrestore: {id: %s, revision: 2}", id)))
		c.Await("it is pending", func(s local.Status) bool { return s.PendingRestore == id })
		out, code := c.Try("status")
		if local.Says(t, out, id+" is pending", "--cancel"); code == 0 {
			t.Error("the status calls it healthy")
		}
		for _, command := range interrupt {
			c.Run(command...)
			c.Await("it is pending no more", func(s local.Status) bool { return s.PendingRestore == "" })
		}
	}
	check(t, os.Remove(held))
	want := write(c, t, "since")
	if mustHold(c, t, want); c.AwaitHealthy().Epoch != 0 {
		t.Error("a restore has fired")
	}
}

func TestANewEpochTakesNoClientBeforeItsUsersAreSet(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	spec := "replicas: 1\n" + store.spec()
	c := local.Up(t, spec)
	awaitBackup(c, 1)
	open := write(c, t, "before auth")
	awaitBackup(c, open.revision)
	c.Apply(spec + "\nauth: {users: [{name: app, permissions: [{prefix: /app/}]}]}")
	c.Run("restore", "--revision", "2", "--confirm", "main")
	log := c.Log("main-0")
	log = log[strings.LastIndex(log, "epoch 1 has begun"):]
	if order := regexp.MustCompile(`enabled authentication|the member is Serving`).FindAllString(log, -1); len(order) < 2 || order[0] != "enabled authentication" {
		t.Errorf("the new epoch: %q", order)
	}
}

func TestARefusedRestoreLeavesTheRecordAlone(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, store.spec())
	status := awaitBackup(c, write(c, t, "kept").revision)
	survivor, majority := status.Members[0], status.Members[1:]
	record := func() string { return string(must(os.ReadFile(filepath.Join(survivor.DataDir, "record.json")))(t)) }
	keepers := regexp.MustCompile(`(?s)"keepers": ?\[.*?\]`)
	before := keepers.FindString(record())
	signal(c, syscall.SIGSTOP, majority...)
	defer signal(c, syscall.SIGCONT, majority...)
	c.Refused([]string{"restore", "--revision", "999999", "--confirm", "main"}, "nothing was changed", "no backup has revision 999999")
	if after := record(); before == "" || keepers.FindString(after) != before || strings.Contains(after, "999999") {
		t.Errorf("the record has changed: %s", after)
	}
	local.Says(t, c.Run("recover", "--dry-run"), "An apply that only they had would be lost")
}

func TestAnOldMajorityThatBootsAloneIsFencedByTheStore(t *testing.T) {
	t.Parallel()
	c := local.Up(t, newStore(t).spec())
	status := awaitBackup(c, write(c, t, "old").revision)
	survivor, majority := status.Members[0], status.Members[1:]
	signal(c, syscall.SIGSTOP, majority...)
	c.Run("recover", "--confirm", "main")
	survivor = awaitBackup(c, write(c, t, "new", survivor.ClientURL).revision).Member(survivor.Name)

	signal(c, syscall.SIGSTOP, survivor)
	starts := func() int {
		return strings.Count(c.Log(majority[0].Name)+c.Log(majority[1].Name), "starting an etcd server")
	}
	before := starts()
	signal(c, syscall.SIGKILL, majority...)
	c.Await("both are fenced", func(s local.Status) bool {
		return s.Is(majority[0].Name, member.Removed) && s.Is(majority[1].Name, member.Removed)
	})
	if before == 0 || starts() != before {
		t.Error("an old member has started etcd")
	}
	signal(c, syscall.SIGCONT, survivor)
	c.AwaitHealthy()
}
