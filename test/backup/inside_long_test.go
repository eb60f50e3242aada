//go:build long

package backup

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/test/local"
)

const threeUsers = "auth: {users: [{name: ann, permissions: [{prefix: /}]}, {name: bob, credential: Password, permissions: [{prefix: /}]}, {name: eve, permissions: [{prefix: /eve/}]}]}\n"

func clientOf(t *testing.T, c *local.Cluster, user member.UserName) *clientv3.Client {
	client := must(load.DialWith(c.Endpoints(), hostdir.Dir(c.Dir).User(user)))(t)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestWritersAreNamedAfterTheWALIsPurgedAndTheBackupsChangeHands(t *testing.T) {
	t.Parallel()
	c := local.Up(t, threeUsers+"etcd: {flags: {max-wals: 1, snapshot-count: 50}}\n"+newStore(t).spec())
	awaitBackup(c, 1)
	users, random := []member.UserName{"ann", "bob"}, rand.New(rand.NewPCG(19, 0))
	clients, eve := []*clientv3.Client{clientOf(t, c, "ann"), clientOf(t, c, "bob")}, clientOf(t, c, "eve")
	// contested are the revisions that another user has asked for too, so that the WAL cannot tell.
	truth, contested := map[int64]member.UserName{}, map[int64]bool{}
	write := func(count int) {
		for range count {
			i, key, value := random.IntN(2), fmt.Sprint("/key/", random.IntN(5)), fmt.Sprint(random.Uint64())
			ctx, never := c.Context(), clientv3.Compare(clientv3.Version(key), "<", 0)
			rival := random.IntN(4)
			switch rival {
			case 0:
				_, _ = clients[1-i].Txn(ctx).If(never).Then(clientv3.OpPut(key, value)).Commit()
			case 1:
				_, _ = eve.Put(ctx, key, "denied")
			}
			if done, err := clients[i].Txn(ctx).If(never).Else(clientv3.OpDelete("/key/5", clientv3.WithFromKey()), clientv3.OpPut(key, value)).Commit(); err == nil {
				truth[done.Header.Revision], contested[done.Header.Revision] = users[i], rival == 0
			}
		}
	}
	write(50)
	first := must(filepath.Glob(filepath.Join(c.Status().Members[0].DataDir, "etcd", "member", "wal", "*.wal")))(t)[0]
	for range 100 {
		must(eve.Put(c.Context(), "/eve/ballast", strings.Repeat("x", 700<<10)))(t)
	}
	write(100)
	local.Eventually(t, "the WAL to be purged", func() bool { _, err := os.Stat(first); return err != nil })

	status := c.Status()
	writer := status.Member(status.Backup.Member)
	write(20)
	c.Signal(syscall.SIGKILL, writer.AgentPID, writer.EtcdPID)
	write(50)
	c.AwaitHealthy()
	restart := c.Command(c.Context(), "restart", "--wait")
	check(t, restart.Start())
	var restarted sync.WaitGroup
	restarted.Go(func() { _ = restart.Wait() })
	write(1500)
	restarted.Wait()
	write(20)

	for _, change := range result(c, t, "history", "--prefix", "/key/", "--limit", "5000").Changes {
		if want, known := truth[change.Revision]; known && change.User != want && (change.User != "" || !contested[change.Revision]) {
			t.Errorf("revision %d is %s's, and history says %q", change.Revision, want, change.User)
		}
		delete(truth, change.Revision)
	}
	if len(truth) > 0 {
		t.Errorf("history lacks %v", truth)
	}
}

// It follows "What fills it, and who" in docs/inside.md.
func TestWhoFillsAClusterIsFoundInTwoCommands(t *testing.T) {
	t.Parallel()
	c := local.Up(t, threeUsers+"etcd: {quota: 24Mi, prefixMetrics: 2, flags: {warning-unary-request-duration: 1ns}}")
	ann, bob, eve := clientOf(t, c, "ann"), clientOf(t, c, "bob"), clientOf(t, c, "eve")
	written := 0
	local.Eventually(t, "the quota to be full for good", func() bool {
		for err := error(nil); err == nil; written++ {
			_, _ = ann.Put(c.Context(), "/settings/colour", "blue")
			_, _ = eve.Put(c.Context(), fmt.Sprint("/eve/", written), "small")
			_, err = bob.Put(c.Context(), fmt.Sprint("/logs/\x1b\xff/", written), strings.Repeat("secret", 20<<10))
		}
		return strings.Contains(c.Status().Conditions[0].Message, `What grew last is /logs/\x1b\xff/`)
	})
	usage := result(c, t, "usage")
	if tree, live := usage.Usage.Tree, must(ann.Get(c.Context(), "/", clientv3.WithPrefix(), clientv3.WithCountOnly()))(t).Count; tree.Children[0].Prefix != "/logs/" || tree.Keys != live || usage.Source == c.Status().Leader {
		t.Errorf("etcd has %d keys, and %s says %+v", live, usage.Source, tree)
	}
	var clients display.Clients
	check(t, json.Unmarshal([]byte(c.Run("clients", "-o", "json")), &clients))
	if len(clients.Writers) != 3 || clients.Writers[0].User != "bob" || clients.Writers[0].Prefix != "/logs/\x1b\xff/" || clients.Clients[0].Sent < 20<<20 {
		t.Errorf("clients says %+v", clients)
	}
	top, _ := c.Try("top")
	local.Says(t, top, "CLIENT", clients.Clients[0].Address)
	local.Says(t, c.Log("main-0")+c.Log("main-1"), `"remote":"@`+net.JoinHostPort(clients.Clients[0].Address, ""))
	var metrics string
	local.Eventually(t, "the follower's own tally", func() bool {
		_, metrics = local.Get(c.Status().Member(usage.Source).ProbeURL + "/metrics")
		return strings.Contains(metrics, `quorate_prefix_live_bytes{prefix="/logs/\\x1b\\xff/"}`)
	})
	if count := strings.Count(metrics, "\nquorate_prefix_keys{"); count != 2 {
		t.Errorf("%d prefixes have metrics, and not 2", count)
	}
}

// A database of this size is read in place, while etcd goes on rewriting and compacting it.
func TestUsageIsOfOneMomentUnderLoad(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	client, done := c.Client(), make(chan struct{})
	const keys, size = 1500, 8 << 10
	rewrite := func(i int) error {
		put, err := client.Put(c.Context(), fmt.Sprintf("/data/%04d", i%keys), strings.Repeat("x", size))
		if err == nil && i%200 == 0 {
			_, err = client.Compact(c.Context(), put.Header.Revision)
		}
		return err
	}
	for i := range keys {
		check(t, rewrite(i))
	}
	go func() {
		defer close(done)
		for i := 0; i < 2*keys && rewrite(7*i+1) == nil; i++ {
			continue
		}
	}()
	for busy := true; busy; {
		select {
		case <-done:
			busy = false
		default:
		}
		if tree := result(c, t, "usage").Usage.Tree; tree.Keys != keys || tree.LiveBytes != keys*(size+10) {
			t.Fatalf("usage says %+v", tree.Amounts)
		}
	}
}

func TestAnUndoOutlastsTheDeathOfItsMemberAndARollout(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "tls: {client: Disabled}\n"+newStore(t).spec())
	s, good := newShop(t, c, 1000)
	want := s.values("/shop/")
	s.lose()
	undoer := c.Status().Member(result(c, t, "usage").Source)
	var out strings.Builder
	slow := c.Command(c.Context(), undoTo(good, "--rate", "50")...)
	slow.Stdout, slow.Stderr = &out, &out
	check(t, slow.Start())
	local.Eventually(t, "the undo to be under way", func() bool { return len(s.values("/shop/")) > 50 })
	c.Signal(syscall.SIGKILL, undoer.AgentPID)
	c.AwaitHealthy()
	c.Run("restart", "--wait")
	if err := slow.Wait(); err != nil {
		t.Fatal(err, out.String())
	}
	local.Says(t, out.String(), "1000 created", fmt.Sprint("--revision ", good+1))
	s.mustHave("/shop/", want)
}

func TestARestoreStopsAnUndo(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1\n"+newStore(t).spec())
	s, good := newShop(t, c, 1000)
	s.lose()
	slow := c.Command(c.Context(), undoTo(good, "--rate", "20")...)
	check(t, slow.Start())
	local.Eventually(t, "the undo to be under way", func() bool { return len(s.values("/shop/")) > 0 })
	c.Run("restore", "--revision", fmt.Sprint(good+1), "--confirm", "main")
	if slow.Wait() == nil {
		t.Error("the undo says that it is done")
	}
	s.mustHave("/shop/", map[string]string{})
	awaitBackup(c, good+2)
	if undone := result(c, t, undoTo(good)...).Undo; undone.Resumed || undone.Created != 1000 {
		t.Errorf("an undo into the last epoch says %+v", undone)
	}
}
