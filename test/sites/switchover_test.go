package sites

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/test/local"
)

func TestASwitchoverThereAndBackLosesNothing(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t), "auth: {users: [{name: app, credential: Password, permissions: [{prefix: /, access: ReadWrite}]}]}")
	client, ctx := p.client(), p.primary.Context()
	begin := write(p.primary, t, "compacted")
	must(client.Compact(ctx, begin))(t)
	awaitCopy(p.standby, write(p.primary, t, "followed"))
	local.Says(t, p.standby.Run("status"), "main is a standby", "0 revisions and 0s behind")
	local.Says(t, p.primary.Run("demote", "--dry-run"), "can be demoted", "the first store")
	events, password := client.Watch(ctx, "/watched/", clientv3.WithPrefix(), clientv3.WithRev(begin)), passwordOf(p.primary, t)

	var spent []string
	for round := range 2 {
		// The log has none of these: a lease with no key, and a role that Quorate has not made.
		held, bare := must(client.Grant(ctx, 5))(t).ID, must(client.Grant(ctx, 600))(t).ID
		stopRenewing := local.Renew(ctx, client, held)
		must(client.RoleAdd(ctx, fmt.Sprint("late-", round)))(t)
		last := must(client.Put(ctx, fmt.Sprint("/watched/", round), "before", clientv3.WithLease(held)))(t).Header.Revision
		want := p.primary.Dump("/key/")

		spent = append(spent, p.switchOver())
		must(client.KeepAliveOnce(ctx, held))(t)
		stopRenewing()
		must(client.KeepAliveOnce(ctx, bare))(t)
		must(client.RoleGet(ctx, fmt.Sprint("late-", round)))(t)
		if next := must(client.Put(ctx, fmt.Sprint("/watched/", round), "after"))(t).Header.Revision; next != last+1 {
			t.Errorf("revision %d came after %d", next, last)
		}
		mustHold(p.primary, t, want)
		must(client.Get(ctx, "/key/0", clientv3.WithRev(begin)))(t)
		if _, err := client.Get(ctx, "/key/0", clientv3.WithRev(begin-1)); !errors.Is(err, rpctypes.ErrCompacted) {
			t.Errorf("a read from before the compaction gave %v", err)
		}
		if now := passwordOf(p.primary, t); now != password {
			t.Errorf("the password went from %q to %q", password, now)
		}
		mustSee(t, events, "before", "after")
		mustAgree(p.primary, t)
		awaitCopy(p.standby, write(p.primary, t, "followed again"))
	}
	for _, token := range spent {
		p.standby.Refused([]string{"promote", "--token", token}, "the token is spent")
	}
	p.primary.AwaitHealthy()
	awaitCopy(p.standby, write(p.primary, t, "still followed"))
}

func passwordOf(c *local.Cluster, t testing.TB) string {
	t.Helper()
	found := regexp.MustCompile(`app:[^'"\s]+|PASSWORD=\S+`).FindString(c.Run("env", "--etcd-user", "app"))
	if found == "" {
		t.Fatal("no password was printed")
	}
	return found
}

func mustSee(t testing.TB, events clientv3.WatchChan, want ...string) {
	t.Helper()
	var got []string
	for len(got) < len(want) {
		response, open := <-events
		if !open || response.Err() != nil {
			t.Fatalf("the watch broke after %q: %v", got, response.Err())
		}
		for _, event := range response.Events {
			got = append(got, string(event.Kv.Value))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the watch saw %q, and not %q", got, want)
	}
}

func TestOfAPromotionAndACallOffOnlyOneWins(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t), "replicas: 1")
	write(p.primary, t, "kept")
	want := p.primary.Dump("/key/")
	token := demote(p.primary, t)
	if again := demote(p.primary, t); again != token {
		t.Errorf("the command gave %s, and then %s", token, again)
	}
	p.standby.Refused([]string{"promote", "--token", ""}, "is not what `quorate demote` printed")
	p.standby.Refused([]string{"promote", "--token", token + "x"}, "no store that this standby follows knows the token")
	p.primary.Run("demote", "--cancel")
	p.standby.Refused([]string{"promote", "--token", token}, "it was refused")
	mustHold(p.primary, t, want)

	awaitCopy(p.standby, write(p.primary, t, "raced"))
	want, token = p.primary.Dump("/key/"), demote(p.primary, t, "--store", "second")
	var calledOff, promoted int
	var both sync.WaitGroup
	both.Go(func() { _, calledOff = p.primary.Try("demote", "--cancel") })
	both.Go(func() { _, promoted = p.standby.Try("promote", "--token", token) })
	if both.Wait(); (calledOff == 0) == (promoted == 0) {
		t.Fatalf("the call-off ended with %d, and the promotion with %d", calledOff, promoted)
	} else if promoted == 0 {
		p.primary, p.standby = p.standby, p.primary
	}
	mustHold(p.primary, t, want)
	awaitCopy(p.standby, write(p.primary, t, "followed by the loser"))
}

func TestASwitchoverIsRefusedWhileItsStoreIsDown(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t), "replicas: 1")
	awaitBoth(p.primary, write(p.primary, t, "kept"))
	want := p.primary.Dump("/key/")
	p.west.cut()
	traffic := p.primary.Load()
	p.primary.Refused([]string{"demote", "--confirm", "main", "--store", "second"}, "it was refused", "the second store")
	traffic.MustBeClean()

	token := demote(p.primary, t)
	p.west.mend()
	p.east.cut()
	var both sync.WaitGroup
	both.Go(func() { p.primary.Refused([]string{"demote", "--cancel"}, "must be reached") })
	both.Go(func() { p.standby.Refused([]string{"promote", "--token", token}, "must be reached") })
	both.Wait()
	p.east.mend()
	p.standby.Run("promote", "--token", token)
	mustHold(p.standby, t, want)
}

func TestAManifestThatIsAppliedAgainNeverSwitchesTwice(t *testing.T) {
	t.Parallel()
	const one = "replicas: 1"
	p := newPair(t, directories(t), one)
	east, west := p.primary, p.standby
	awaitCopy(west, write(east, t, "kept"))
	want := east.Dump("/key/")
	// Neither the lack of spec.standby promotes, nor does it demote.
	west.Apply(one + "\n" + p.backup(p.west, p.east))
	east.Apply(p.eastSpec(one, "standby: {}"))
	if west.Status().Standby == nil || east.Status().Standby != nil {
		t.Fatal("spec.standby has changed which site serves")
	}

	demoting := p.eastSpec(one, "switchover: {id: to-west, action: Demote}")
	east.Apply(demoting)
	promoting := p.westSpec(one, fmt.Sprintf("switchover: {id: to-west, action: Promote, token: %s}", east.Status().Standby.Token))
	west.Apply(promoting)
	mustHold(west, t, want)
	p.primary, p.standby = west, east
	awaitCopy(east, write(west, t, "in the west"))
	p.switchOver()

	east.Apply(demoting)
	west.Apply(promoting)
	failOver := func(epoch int) string {
		id := fmt.Sprint("from-", epoch)
		west.Run("apply", "-f", west.File(p.westSpec(one, fmt.Sprintf("switchover: {id: %s, action: Failover, epoch: %d}", id, epoch))))
		return west.Await("it is refused", func(s local.Status) bool { return s.Switchover.ID == id }).Switchover.Message
	}
	// Until the east's first backup, only its claim tells the west of epoch 2.
	local.Says(t, failOver(1), "another site")
	awaitCopy(west, write(east, t, "in epoch 2"))
	local.Says(t, failOver(0), "the request is to replace epoch 0, and the latest is 2")
	if epoch := east.AwaitHealthy().Epoch; epoch != 2 {
		t.Errorf("the east is in epoch %d after two switchovers", epoch)
	}
	awaitCopy(west, write(east, t, "in the east"))
}
