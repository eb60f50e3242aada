//go:build bench

package bench

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

// connectionAge is how long etcd wants its members connected before it changes the member list.
const connectionAge = 6 * time.Second

func TestHealing(t *testing.T) {
	c, b := local.Up(t, ""), bare(t)
	store(t, c.Client(), 1000, 100_000)
	store(t, b.Client(), 1000, 100_000)
	var ours, theirs []time.Duration
	for range *runs {
		time.Sleep(connectionAge)
		victim := c.Status().Followers()[0]
		c.Signal(syscall.SIGSTOP, victim.AgentPID)
		c.Signal(syscall.SIGKILL, victim.EtcdPID)
		local.Eventually(t, "the disk to be wiped", func() bool { return os.RemoveAll(victim.DataDir) == nil })
		began := time.Now()
		c.Signal(syscall.SIGKILL, victim.AgentPID)
		c.Await("it votes again", func(s local.Status) bool {
			return s.Member(victim.Name).ID != victim.ID && s.Is(victim.Name, member.Serving)
		})
		ours = append(ours, time.Since(began).Round(time.Millisecond))
		theirs = append(theirs, healByHand(t, b).Round(time.Millisecond))
	}
	ratio := float64(median(ours)) / float64(median(theirs))
	judge(ratio <= 1.5, "wiped disk to voter, 100 MB: %s of %v, %.2f times the script's %s of %v; target 1.5", median(ours), ours, ratio, median(theirs), theirs)
}

// healByHand wipes a follower, and times its removal, addition and promotion with no pauses.
func healByHand(t *testing.T, b *local.Bare) time.Duration {
	ctx, all := t.Context(), b.Client()
	leads := func(m *local.BareMember) bool {
		status := must(all.Status(ctx, m.ClientURL))
		return status.Leader == status.Header.MemberId
	}
	leader := b.Client(b.Members[slices.IndexFunc(b.Members, leads)].ClientURL)
	victim := b.Members[slices.IndexFunc(b.Members, func(m *local.BareMember) bool { return !leads(m) })]
	members := must(leader.MemberList(ctx)).Members
	id := members[slices.IndexFunc(members, func(m *pb.Member) bool { return m.GetName() == victim.Name })].GetID()
	_ = all.Close()
	victim.Stop(syscall.SIGKILL)
	if err := os.RemoveAll(victim.DataDir); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	local.Eventually(t, "the removal", func() bool { _, err := leader.MemberRemove(ctx, id); return err == nil })
	local.Eventually(t, "the addition", func() bool {
		added, err := leader.MemberAddAsLearner(ctx, []string{victim.PeerURL})
		if err == nil {
			id = added.Member.GetID()
		}
		return err == nil
	})
	victim.Flags = []string{"--initial-cluster-state=existing"}
	b.Start(victim)
	local.Eventually(t, "the promotion", func() bool { _, err := leader.MemberPromote(ctx, id); return err == nil })
	awaitWrite(t, func() *clientv3.Client { return b.Client(victim.ClientURL) }, victim.ClientURL)
	return time.Since(began)
}
