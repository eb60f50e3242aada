//go:build e2e && !ci

package local

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func (s *site) mustBeUntouched(before local.Status) {
	s.t.Helper()
	after := s.Status()
	for _, m := range before.Members {
		if now := after.Member(m.Name); now.EtcdPID != m.EtcdPID || now.Role != m.Role || strings.Contains(s.Log(m.Name), "cutting the clients") {
			s.t.Errorf("%s was %+v, and is %+v", m.Name, m, now)
		}
	}
}

func TestAMemberThatStaysSlowIsReplacedOnceItsSuccessorVotes(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "healing: {after: 10s}")
	slow, traffic := s.Status().Followers()[0], s.Load()
	local.Eventually(t, "it has kept pace", func() bool {
		out, _ := exec.CommandContext(t.Context(), "grep", "keptPace", filepath.Join(slow.DataDir, "state.json")).Output()
		return len(out) > 0
	})
	slowDisk(t, s.disk(slow), 100*time.Millisecond)
	s.Await("it is replaced", func(s local.Status) bool {
		if s.Replicas < 3 {
			t.Fatalf("there are %d voters", s.Replicas)
		}
		return s.Healthy() && s.Member(slow.Name).Name == ""
	})
	traffic.MustBeClean()
}

func TestWithReportASlowLeaderIsOnlyNamed(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "healing: {after: 10s, slowMembers: Report}")
	before, traffic := s.Status(), s.Load()
	slowDisk(t, s.disk(before.Member(before.Leader)), 100*time.Millisecond)
	local.Says(t, s.awaitCondition(v1alpha1.ConditionResponsive, "MemberSlow"), before.Leader+" is slow", "Nothing is done")
	s.Await("healing.after has passed", func(s local.Status) bool { return time.Since(s.Member(before.Leader).Slow.Since.Time) > 15*time.Second })
	s.mustBeUntouched(before)
	traffic.MustBeClean()
}

func TestWhereAllAreSlowNothingIsDone(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "healing: {after: 10s}")
	before, traffic := s.Status(), s.Load()
	for _, m := range before.Members {
		slowDisk(t, s.disk(m), 100*time.Millisecond)
	}
	local.Says(t, s.awaitCondition(v1alpha1.ConditionResponsive, "AllSlow"), "nothing is moved")
	s.mustBeUntouched(before)
	traffic.MustBeClean()
}

func TestASlowDiskIsFoundInAnIdleClusterAndAPersonMayOverrule(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "replicas: 3")
	before := s.Status()
	slow := before.Member(before.Leader)
	heal := slowDisk(t, s.disk(slow), 2*time.Second)
	if status := s.awaitShed(slow); status.Leader == slow.Name || status.Member(slow.Name).EtcdPID != slow.EtcdPID {
		t.Errorf("with no clients, it must step down and not restart: %+v", status)
	}
	heal()
	local.Says(t, s.Run("member", "resume", slow.Name), "takes clients again")
	if s.Status().Member(slow.Name).Slow != nil {
		t.Error("the verdict stands")
	}
}

func TestAMemberOnABadLinkIsSparedAndOneThatCannotDialIsNamed(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "replicas: 3")
	before, traffic := s.Status(), s.Load()
	far := before.Member(before.Leader)
	heal := badLink(t, s.group(far), 100*time.Millisecond, 0)
	if status := s.awaitShed(far); status.Leader == far.Name || status.Member(far.Name).Slow.Cause != string(member.SlowRoundTrips) {
		t.Errorf("%+v", status)
	}
	heal()
	traffic.MustBeClean()

	// The leader comes last: the member that it cannot dial may be isolated for that.
	now := s.Status()
	for _, mute := range append(now.Followers(), now.Member(now.Leader)) {
		if mute.Name != far.Name {
			mend := s.drop(fmt.Sprintf("meta skgid %d tcp dport %s", s.group(mute), s.ports(far.Name, peerPort)))
			local.Says(t, s.awaitCondition(v1alpha1.ConditionConnected, "LinkDown"), mute.Name+" cannot reach "+far.Name)
			mend()
			s.awaitCondition(v1alpha1.ConditionConnected, "Connected")
		}
	}
}

// Only etcd's syncs are delayed here, so the agent's own probe of the disk finds nothing.
func TestNoLeaseIsLostToALeaderWhoseSyncsStall(t *testing.T) {
	for _, delay := range []string{"800ms", "30s"} {
		t.Run(delay, func(t *testing.T) {
			t.Parallel()
			s := siteWith(t, "replicas: 3")
			before := s.Status()
			stalled := before.Member(before.Leader)
			traffic := s.LoadThrough(s.Client(), load.Options{Writers: 4, Pause: 50 * time.Millisecond})
			local.Background(t, exec.CommandContext(t.Context(), "strace", "-qqf", "-o", "/dev/null", "-p", strconv.Itoa(stalled.EtcdPID),
				"-e", "trace=fdatasync,fsync", "-e", "inject=fdatasync,fsync:delay_enter="+delay))
			began := time.Now()
			s.Await("another leads, and a lease would have expired", func(s local.Status) bool {
				return s.Leader != "" && s.Leader != stalled.Name && clientsOf(stalled) == 0 && time.Since(began) > 15*time.Second
			})
			if result := traffic.Finish(); !result.Intact() {
				t.Errorf("traffic: %v", result)
			}
		})
	}
}

// The leader is told to stop before any probe has found the cut.
func TestAHandOffThatStrandsAVoterIsTakenBack(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "replicas: 3")
	before := s.Status()
	leader, followers := before.Member(before.Leader), before.Followers()
	s.Await("clients have had time to dial", func(local.Status) bool { return time.Since(leader.StartedAt.Time) > 5*time.Second })
	defer s.cutLink(followers[0], followers[1])()
	s.signal(syscall.SIGTERM, leader, isAgent)
	s.Await("it leads, and waits", func(s local.Status) bool {
		return s.Leader == leader.Name && s.ReadyReplicas == 3 && strings.Contains(s.Member(leader.Name).Detail, "cannot reach each other")
	})
	t.Log("leadership was taken back:", strings.Contains(s.Log(leader.Name), "taking leadership back"))
	s.awaitWrite(followers[0])
}

func (s *site) fill(keys, size int) {
	client := s.Client()
	for i := range keys {
		must(client.Put(s.Context(), fmt.Sprint("/data/", i), strings.Repeat("x", size)))
	}
}

const shortLog = "etcd: {flags: {snapshot-count: 20, snapshot-catchup-entries: 10}}"

func TestASnapshotThatHangsOnADeadConnectionIsSentAnew(t *testing.T) {
	t.Parallel()
	s := siteWith(t, shortLog)
	before := s.Status()
	behind := before.Followers()[0]
	powerOn := s.powerOff(behind)
	s.fill(100, 100_000)
	// The first connection that carries a snapshot stays dead, as one to a pod that is gone would.
	mark := s.firstGroup << 12
	defer s.drop(fmt.Sprint("ct mark ", mark))()
	spareTheNext := s.drop(fmt.Sprintf("tcp dport %s ct original bytes > 1000000 ct mark set %d", s.ports(behind.Name, peerPort), mark))
	powerOn()
	local.Eventually(t, "the snapshot to break off", func() bool { return strings.Contains(s.Log(behind.Name), "failed to save incoming database snapshot") })
	spareTheNext()
	s.AwaitHealthy()
	local.Says(t, s.Log(before.Leader), "a snapshot that it sends does not arrive")
}

func TestALearnerWithNoRoomForItsSnapshotSaysSo(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "replicas: 1\n"+shortLog)
	s.fill(60, 1_000_000)
	small := s.disk(victim{Name: "main-1"})
	system(t, "", "sh", "-ec", mountDisk+`mount_disk "$1" "$2"`, "sh", small, filepath.Join(memoryDir(t), "small"))
	makeRoom := must(fillDisk(small, 150<<20)) // Its WAL takes 128 MB of that.
	s.Refused([]string{"apply", "--wait", "-f", s.File("replicas: 3\n" + shortLog)}, "the disk of main-1 is full", "no space for the leader's snapshot")
	makeRoom()
	s.Await("there are three voters", func(s local.Status) bool { return s.Healthy() && s.Replicas == 3 })
}
