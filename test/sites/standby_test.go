package sites

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/test/local"
)

func TestAStandbyOnlyReadsAndFollowsRestoresAndUsers(t *testing.T) {
	t.Parallel()
	s := directories(t)
	primary := local.Up(t, "replicas: 1\n"+s.backup(s.east))
	standby := local.Up(t, fmt.Sprintf("replicas: 1\nstandby: {from: {%s}}\n%s", s.east, s.backup(s.west)))
	good := write(primary, t, "good")
	want := primary.Dump("/key/")
	awaitCopy(standby, write(primary, t, "bad"))
	standby.Refused([]string{"restore", "--confirm", "main"}, "the cluster is a standby")
	if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(standby.Endpoints()[0], "https://")); err == nil {
		t.Errorf("the standby takes a client: %v", conn.Close())
	}

	// The copy is past the hash's revision, and its history is compacted, by the time that it compares.
	must(primary.Client().Compact(primary.Context(), good))(t)
	hashed := write(primary, t, "worse")
	primary.Run("backup", "verify")
	standby.Await("it is proven", func(s local.Status) bool { return s.Standby.ProvenRevision == hashed })

	primary.Run("restore", "--revision", fmt.Sprint(good), "--confirm", "main")
	must(primary.Client().RoleAdd(primary.Context(), "late"))(t)
	primary.Run("backup", "now")
	status := standby.Await("it has the restored data", func(s local.Status) bool {
		return s.Healthy() && s.Standby.Epoch == 1 && s.Standby.Revision > hashed && s.Standby.Primary == "Idle"
	})
	local.Says(t, metricsOf(status, "main-0"), "quorate_standby_lag_revisions 0", "quorate_standby_primary_silent 0")
	if written := must(os.ReadDir(strings.TrimPrefix(s.west.url, "file://")))(t); len(written) > 0 {
		t.Errorf("the standby has written %v", written)
	}

	primary.Kill()
	status = standby.Await("the primary is silent", func(s local.Status) bool { return s.Standby.Primary == "Silent" })
	local.Says(t, metricsOf(status, "main-0"), "quorate_standby_primary_silent 1")
	if status.Healthy() || status.Standby.LagSeconds == 0 {
		t.Errorf("a silent primary passes for an idle one: %+v", status.Standby)
	}
	standby.Run("promote", "--confirm", "main")
	mustHold(standby, t, want)
	must(standby.Client().RoleGet(standby.Context(), "late"))(t)
}

func TestAStandbyIsHealthyWhileItRenewsASoundCopy(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t), "replicas: 1")
	awaitCopy(p.standby, write(p.primary, t, strings.Repeat("takes a while to copy ", 40_000)))
	client, roles := p.primary.Client(), 0
	status := p.standby.Await("it makes a new copy", func(s local.Status) bool {
		roles++
		must(client.RoleAdd(p.primary.Context(), fmt.Sprint("role-", roles)))(t)
		return strings.Contains(s.Member("main-0").Detail, "making a copy")
	})
	if !status.Healthy() {
		t.Errorf("it could be promoted and hears its primary, and yet: %+v", status.Conditions)
	}
}

func TestADelayedStandbyEscapesAMistake(t *testing.T) {
	t.Parallel()
	s := directories(t)
	primary := local.Up(t, s.eastSpec("replicas: 1"))
	standby := local.Up(t, s.westSpec("replicas: 1", "standby: {delay: 1h}"))
	good := write(primary, t, "good")
	want := primary.Dump("/key/")
	last := must(primary.Client().Delete(primary.Context(), "/", clientv3.WithPrefix()))(t).Header.Revision
	status := standby.Await("it knows of the mistake", func(s local.Status) bool { return s.Standby.Revision+s.Standby.LagRevisions == last })
	if status.Standby.Revision >= good || named(standby, t) != last {
		t.Fatalf("the copy is not held back: %+v", status.Standby)
	}
	standby.Run("promote", "--revision", fmt.Sprint(good), "--confirm", "main")
	mustHold(standby, t, want)
}

func TestACopyThatDiffersFromThePrimaryIsMadeAgain(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t), "replicas: 1")
	path := filepath.Join(awaitCopy(p.standby, write(p.primary, t, "the true value")).Members[0].DataDir, "standby", "db")
	p.standby.Stop()
	check(t, os.WriteFile(path, bytes.ReplaceAll(must(os.ReadFile(path))(t), []byte("the true value"), []byte("a rotten value")), 0o600))
	p.standby.Start()
	hashed := write(p.primary, t, "later")
	p.primary.Run("backup", "verify")
	p.standby.Await("a new copy is proven", func(s local.Status) bool { return s.Healthy() && s.Standby.ProvenRevision == hashed })
	local.Says(t, p.standby.Log("main-0"), "the restored keys differ")
	p.switchOver()
	if got := must(p.primary.Client().Get(p.primary.Context(), "/key/1", clientv3.WithRev(hashed-5)))(t); string(got.Kvs[0].Value) != "the true value" {
		t.Errorf("the rot was promoted: %q", got.Kvs[0].Value)
	}
}

func TestAStandbyWithNoKeyIsNotPromotedAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := directories(t)
	awaitBoth(local.Up(t, s.eastSpec("replicas: 1")), 1)
	s.east.secretDir, s.west.secretDir = t.TempDir(), t.TempDir()
	c := local.New(t)
	c.Start("-f", c.File(s.westSpec("replicas: 1")))
	c.Await("it stalls", func(s local.Status) bool { return s.Standby != nil && s.Reason() == string(plan.ReasonStandbyFailing) })
	c.Refused([]string{"promote", "--dry-run"}, "has no copy", "age.key")
	c.Refused([]string{"usage"}, "is a standby")
	local.Says(t, c.Run("backup", "list"), "can be restored")
}
