package backup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/test/local"
)

// shop is a prefix that is about to be lost.
type shop struct {
	t      testing.TB
	c      *local.Cluster
	client *clientv3.Client
}

func newShop(t testing.TB, c *local.Cluster, keys int) (_ shop, revision int64) {
	s := shop{t, c, c.Client()}
	awaitBackup(c, 1)
	for first := 0; first < keys; first += 100 {
		var puts []clientv3.Op
		for i := first; i < min(keys, first+100); i++ {
			puts = append(puts, clientv3.OpPut(fmt.Sprintf("/shop/%05d", i), fmt.Sprint("secret ", i)))
		}
		revision = must(s.client.Txn(c.Context()).Then(puts...).Commit())(t).Header.Revision
	}
	return s, revision
}

func (s shop) put(key, value string, options ...clientv3.OpOption) int64 {
	return must(s.client.Put(s.c.Context(), key, value, options...))(s.t).Header.Revision
}

func (s shop) lose() { must(s.client.Delete(s.c.Context(), "/shop/", clientv3.WithPrefix()))(s.t) }

// values are those under a prefix, by the rest of their keys.
func (s shop) values(prefix string) map[string]string {
	values := map[string]string{}
	for _, kv := range must(s.client.Get(s.c.Context(), prefix, clientv3.WithPrefix()))(s.t).Kvs {
		values[strings.TrimPrefix(string(kv.Key), prefix)] = string(kv.Value)
	}
	return values
}

func (s shop) mustHave(prefix string, want map[string]string) {
	s.t.Helper()
	if got := s.values(prefix); fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("%s has %d keys, and should have %d:\n%.2000s\n%.2000s", prefix, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func undoTo(revision int64, flags ...string) []string {
	return append([]string{"undo", "--prefix", "/shop/", "--revision", fmt.Sprint(revision), "--confirm", "main"}, flags...)
}

func TestAnUndoThatIsCutShortIsFinishedAndUndone(t *testing.T) {
	t.Parallel()
	c := local.Up(t, newStore(t).spec())
	s, _ := newShop(t, c, 300)
	lease := must(s.client.Grant(c.Context(), 600))(t).ID
	good, want := s.put("/shop/lock", "held", clientv3.WithLease(lease)), s.values("/shop/")
	awaitBackup(c, good)
	must(s.client.Revoke(c.Context(), lease))(t)
	s.lose()
	s.put("/shop/00001", "wrong")
	s.put("/shop/stray", "")
	baseline := s.put("/shopping/list", "kept")
	bad, neighbour, traffic := s.values("/shop/"), c.Dump("/shopping/"), c.Load()
	local.Says(t, c.Run("history", "--prefix", "/shop/"), "delete 300 keys", "as a lease ended")
	local.Says(t, c.Run(undoTo(good, "--dry-run")...), "299 created, 1 reverted, 1 deleted", "--leased takes those too", "Nothing was changed")
	s.mustHave("/shop/", bad)

	slow := c.Command(c.Context(), undoTo(good, "--rate", "20")...)
	check(t, slow.Start())
	local.Eventually(t, "the undo to be under way", func() bool { return len(s.values("/shop/")) > 10 })
	check(t, slow.Process.Signal(syscall.SIGKILL))
	_ = slow.Wait()
	s.put("/shop/00299", "theirs")
	s.put("/shop/later", "theirs")
	undone := result(c, t, undoTo(good)...).Undo
	if !undone.Resumed || undone.Baseline < baseline || undone.Created != 298 || fmt.Sprint(undone.Left) != "[/shop/later /shop/00299]" {
		t.Errorf("the second run says %+v", undone)
	}
	lock := want["lock"]
	delete(want, "lock")
	want["00299"], want["later"] = "theirs", "theirs"
	s.mustHave("/shop/", want)

	c.Run("pause")
	c.Run(undoTo(undone.Baseline)...)
	c.Run("resume")
	s.mustHave("/shop/", bad)
	c.Run(undoTo(good, "--to-prefix", "/beside/", "--leased")...)
	want["00299"], want["lock"] = "secret 299", lock
	delete(want, "later")
	s.mustHave("/beside/", want)
	s.mustHave("/shop/", bad)
	revived := must(s.client.Get(c.Context(), "/beside/lock"))(t).Kvs[0].Lease
	if ttl := must(s.client.TimeToLive(c.Context(), clientv3.LeaseID(revived)))(t).GrantedTTL; ttl != 600 {
		t.Errorf("the lock's new lease is for %d seconds", ttl)
	}
	c.Refused(undoTo(good, "--to-prefix", "/beside/"), "301 keys begin with /beside/ already")
	c.Refused(undoTo(good, "--to-prefix", "/shop/old/"), "overlap")
	c.Refused(undoTo(good, "--to-prefix", "/old"), "use --to-prefix /old/")
	local.Says(t, c.Run(undoTo(good, "--leased")...), "quorate undo --prefix '/shop/' --revision")
	local.Says(t, c.Run(undoTo(good, "--leased")...), "No write is needed")
	traffic.MustBeClean()
	if status := c.AwaitHealthy(); status.Epoch != 0 || c.Dump("/shopping/") != neighbour {
		t.Errorf("the epoch is %d, and the neighbour has %s", status.Epoch, c.Dump("/shopping/"))
	}
	for _, name := range []string{"main-0", "main-1", "main-2"} {
		if strings.Contains(c.Log(name), "secret ") {
			t.Errorf("the log of %s has a value", name)
		}
	}
}

func TestAnUndoThatCannotBeWholeWritesNothing(t *testing.T) {
	t.Parallel()
	store, secrets, identity := newStore(t), t.TempDir(), must(age.GenerateX25519Identity())(t)
	keyFile := filepath.Join(secrets, "age.key")
	check(t, os.WriteFile(keyFile, []byte(identity.String()), 0o600))
	c := local.Up(t, "replicas: 1\netcd: {quota: 8Mi}\n"+store.spec(fmt.Sprintf("recipients: [%s], secretDir: %q", identity.Recipient(), secrets)))
	s, good := newShop(t, c, 20)
	awaitBackup(c, good)
	var large int64
	for i := range 100 {
		large = s.put(fmt.Sprint("/shop/large/", i), strings.Repeat("x", 40<<10))
	}
	awaitBackup(c, large)
	s.lose()
	before := s.put("/other", "")
	c.Refused(undoTo(large), "nine tenths", "Raise spec.etcd.quota")
	local.Says(t, c.Run(undoTo(large, "--dry-run")...), "120 created", "it would be refused")

	piece := store.files(t, "log")[0]
	whole := must(os.ReadFile(piece))(t)
	check(t, os.WriteFile(piece, whole[:len(whole)-1], 0o600))
	c.Refused(undoTo(good), filepath.Base(piece), "truncated or altered")
	local.Says(t, c.Run("history", "/shop/00001"), filepath.Base(piece), "were not searched", "delete")
	check(t, os.WriteFile(piece, whole, 0o600))

	elsewhere := t.TempDir()
	check(t, os.Rename(keyFile, filepath.Join(elsewhere, "age.key")))
	local.Says(t, c.Run("get", "/shop/00001", "--revision", fmt.Sprint(good), "--raw", "--secret-dir", elsewhere), "secret 1")
	c.Refused(undoTo(good), "snapshots/", "no key in age.key opens it")
	check(t, os.WriteFile(keyFile, []byte(identity.String()), 0o600))
	c.Refused([]string{"undo", "--prefix", "/shpo/", "--revision", fmt.Sprint(good), "--confirm", "main"}, "no key began with /shpo/")
	c.Refused([]string{"undo", "--prefix", "", "--revision", fmt.Sprint(good), "--confirm", "main"}, "it is empty")
	c.Refused([]string{"undo", "--prefix", "/shop/", "--confirm", "main"}, "name a --revision or a --time")
	c.Refused([]string{"usage", "/shop/"}, "right after --prefix")
	local.Says(t, c.Run("history", "/shop/"), "use --prefix '/shop/'")
	c.Refused([]string{"get", "/shop/none"}, "/shop/none did not exist")
	if now := read(c, t, s.client, clientv3.WithKeysOnly()).revision; now != before {
		t.Errorf("the revision went from %d to %d", before, now)
	}
	if undone := result(c, t, undoTo(good)...).Undo; undone.Created != 20 {
		t.Errorf("with all mended, the undo says %+v", undone)
	}
}
