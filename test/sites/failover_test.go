package sites

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/test/local"
)

func named(standby *local.Cluster, t testing.TB) int64 {
	t.Helper()
	var result member.TaskResult
	check(t, json.Unmarshal([]byte(standby.Run("promote", "--dry-run", "-o", "json")), &result))
	return result.Point.Revision
}

// fenced waits for every member, since each reads the fence for itself.
func fenced(s local.Status) bool {
	return s.Reason() == string(plan.ReasonFenced) && s.ReadyReplicas == 0
}

func TestAFailoverAfterASiteAndItsStoreLosePower(t *testing.T) {
	t.Parallel()
	losePower(t, directories(t))
}

func losePower(t *testing.T, s stores) {
	p := newPair(t, s)
	client, old := p.client(), p.primary
	awaitCopy(p.standby, write(old, t, "followed"))
	acknowledged := map[string]int64{}
	var writing sync.WaitGroup
	ctx, stop := context.WithCancel(old.Context())
	writing.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			if put, err := client.Put(ctx, fmt.Sprint("/load/", i), "x"); err == nil {
				acknowledged[fmt.Sprint("/load/", i)] = put.Header.Revision
			}
		}
	})
	awaitCopy(p.standby, 300)
	old.Kill()
	p.east.cut()
	stop()
	writing.Wait()

	p.standby.Refused([]string{"promote"}, "this is a failover", "--confirm main")
	revision := named(p.standby, t)
	local.Says(t, p.standby.Run("promote", "--dry-run"), "may be lost", "Nothing was changed")
	p.standby.Run("promote", "--confirm", "main")
	have := map[string]int64{}
	for _, kv := range must(client.Get(old.Context(), "/load/", clientv3.WithPrefix()))(t).Kvs {
		have[string(kv.Key)] = kv.ModRevision
	}
	for key, at := range acknowledged {
		if at <= revision && have[key] != at {
			t.Fatalf("%s of revision %d is missing, and the dry run named %d", key, at, revision)
		}
	}
	mustAgree(p.standby, t)

	// The old site returns with no store but the other's, and a client that never stops knocking.
	knocker, answered := old.Client(), atomic.Bool{}
	ctx, stop = context.WithCancel(old.Context())
	writing.Go(func() {
		for ctx.Err() == nil {
			if _, err := knocker.Put(ctx, "/late", "x"); err == nil {
				answered.Store(true)
			}
		}
	})
	old.Start()
	old.Await("every member is fenced", func(s local.Status) bool {
		return fenced(s) && !slices.ContainsFunc(s.Members, func(m v1alpha1.MemberStatus) bool { return m.State != string(member.Removed) })
	})
	stop()
	if writing.Wait(); answered.Load() || strings.Count(old.Log("main-0"), "the member is Serving") != 1 {
		t.Error("the old site has served again")
	}

	p.east.mend()
	local.Says(t, old.Run("demote", "--confirm", "main"), "is a standby", "a successor had taken the cluster's place")
	p.primary, p.standby = p.standby, old
	awaitCopy(old, write(p.primary, t, "after the failover"))
	want := p.primary.Dump("/key/")
	p.switchOver()
	mustHold(old, t, want)
}

func TestAPrimaryThatIsAliveIsFencedAndKeepsWhatItHadNotSent(t *testing.T) {
	t.Parallel()
	s := directories(t)
	// It would write its next changes in an hour, so the fence must be found with no write.
	old := local.Up(t, strings.Replace(s.eastSpec(), "interval: 1s", "interval: 1h", 1))
	standby := local.Up(t, s.westSpec("replicas: 1"))
	write(old, t, "unsent")
	// The fence reaches only the old primary's second store.
	s.east.cut()
	standby.Await("the store is missed", func(s local.Status) bool { return s.Standby.Unread != "" })
	local.Says(t, standby.Run("promote", "--dry-run"), "may be alive", "cannot be read")
	standby.Run("promote", "--confirm", "main")
	mustHold(standby, t, "")
	old.Await("it is fenced", fenced)

	for _, verb := range []string{"recover", "restore"} {
		old.Refused([]string{verb, "--confirm", "main"}, "would stop it", "`quorate demote`")
	}
	out := old.Run("demote", "--confirm", "main")
	from := regexp.MustCompile(`--from '(\S+)'`).FindStringSubmatch(out)
	if from == nil {
		t.Fatalf("it does not say where the writes are:\n%s", out)
	}
	local.Says(t, old.Run("history", "/key/0", "--from", from[1], "--secret-dir", s.west.secretDir, "--values"), "unsent")
	local.Says(t, old.Run("diff", "--prefix", "/", "--revision", "1", "--from", from[1], "--secret-dir", s.west.secretDir), "/key/3")
	s.east.mend()
	awaitCopy(old, write(standby, t, "the successor's"))
	if status := awaitBoth(standby, 1); meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionForked) != nil {
		t.Errorf("the writes that were kept compete with the successor's: %+v", status.Conditions)
	}
}

func TestOfTwoStandbysThatFailOverAtOnceOneWins(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t), "replicas: 1")
	third := local.Up(t, p.eastSpec("replicas: 1", "standby: {}"))
	revision := write(p.primary, t, "kept")
	want := p.primary.Dump("/key/")
	rivals, codes := []*local.Cluster{p.standby, third}, make([]int, 2)
	awaitCopy(p.standby, revision)
	awaitCopy(third, revision)
	p.primary.Kill()
	var both sync.WaitGroup
	for i, rival := range rivals {
		both.Go(func() { _, codes[i] = rival.Try("promote", "--confirm", "main") })
	}
	if both.Wait(); (codes[0] == 0) == (codes[1] == 0) {
		t.Fatalf("the two ended with %v", codes)
	}
	winner := slices.Index(codes, 0)
	mustHold(rivals[winner], t, want)
	awaitCopy(rivals[1-winner], write(rivals[winner], t, "followed by the loser"))
}

func TestAStandbyFailsOverWithNoStoreAndAMemberDown(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t))
	awaitCopy(p.standby, write(p.primary, t, "kept"))
	want, client := p.primary.Dump("/key/"), p.client()
	// A restart shows that the copies, and what it takes to fence, are on the disks.
	local.Eventually(t, "every copy to be current", func() bool { return strings.Count(p.standby.Run("promote", "--dry-run"), " 6 ") >= 3 })
	p.primary.Kill()
	p.standby.Kill()
	p.east.cut()
	p.west.cut()
	p.standby.Start()
	down := p.standby.Await("the copies are read", func(s local.Status) bool { return s.Standby != nil && s.Standby.Copies == 3 }).Members[2]
	p.standby.Signal(syscall.SIGSTOP, down.AgentPID)
	p.standby.Run("promote", "--confirm", "main")
	if got := p.standby.DumpThrough(client, "/key/"); got != want {
		t.Errorf("the standby serves:\n%s\nand not:\n%s", got, want)
	}
	p.standby.Signal(syscall.SIGCONT, down.AgentPID)
	p.west.mend()
	p.standby.Await("all three vote, and the store has the fence", func(s local.Status) bool { return s.Healthy() && s.ReadyReplicas == 3 && has(s.Backup, 1) })
	p.primary.Start()
	p.primary.Await("it is fenced", fenced)
}
