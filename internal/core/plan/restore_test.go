package plan_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

var store = member.Place{URL: "s3://bucket"}

// settle takes every step, and returns the steps' names and what is left.
func settle(t *testing.T, spec plan.Spec, seen plan.Observation) (string, plan.Decision, plan.Observation) {
	t.Helper()
	outlook := forecast.Forecast(spec, seen)
	var steps []string
	for _, decision := range outlook.Steps {
		steps, seen = append(steps, decision.Step.String()), forecast.Apply(seen, decision.Step)
	}
	return strings.Join(steps, "; "), outlook.End, seen
}

func running(t *testing.T) (plan.Spec, plan.Observation) {
	spec := plan.Spec{Prefix: "m", Replicas: 3, Backups: plan.Backups{To: store}}
	_, _, seen := settle(t, spec, plan.Observation{})
	for i, home := range seen.Homes {
		home.Report.DataRevision = 10 + int64(i)
	}
	return spec, seen
}

func loseQuorum(seen plan.Observation) {
	for _, home := range seen.Homes {
		home.Report.State, home.Report.Leader, home.Report.LeaderFor = member.Failed, 0, time.Minute
	}
}

func expect(t *testing.T, got, prefix string) {
	t.Helper()
	if !strings.HasPrefix(got, prefix) {
		t.Errorf("got  %s\nwant %s", got, prefix)
	}
}

func TestARestoreSetsNoOtherDataAsideUntilTheNewEpochServesAndHappensOnce(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request = member.Restore{ID: "a", From: store}
	steps, end, after := settle(t, spec, seen)
	expect(t, steps, "prepare the restored data on m-1; record the new epoch; end the old epoch on m-0, m-1, m-2; start the new epoch on m-1; record the cluster ID; set aside the data of m-0")
	if view := plan.NewView(after); end.Verdict != plan.Settled || view.Tally.Healthy() != 3 || after.Founding.Epoch.Number != 1 {
		t.Errorf("%v, with %+v", end, after.Founding)
	}
	if again, _, _ := settle(t, spec, after); again != "" {
		t.Errorf("then: %s", again)
	}
}

func TestARestoreBringsBackNoUserThatTheSpecHasDropped(t *testing.T) {
	for _, authOff := range []bool{true, false} {
		spec, seen := running(t)
		spec.AuthOff, spec.Backups.Request = authOff, member.Restore{ID: "a", From: store}
		if steps, _, _ := settle(t, spec, seen); strings.Contains(steps, "update the users") != authOff {
			t.Errorf("with auth turned off in the spec %t: %s", authOff, steps)
		}
	}
}

func TestARecoveryWithQuorumIsSpent(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request = member.Restore{ID: "a", Recover: true}
	steps, _, after := settle(t, spec, seen)
	expect(t, steps, "refuse the request a")
	if loseQuorum(after); plan.Next(spec, after).Reason == plan.ReasonRestoring {
		t.Error("the request lay in wait for a loss of quorum")
	}
}

func TestARestoreIsRefusedAsSoonAsOneMemberHasSeenASuccessor(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request = member.Restore{ID: "a", From: store}
	seen.Homes[2].Report.State, seen.Homes[2].Report.Superseded = member.Removed, true
	expect(t, plan.Next(spec, seen).Message, "the request a is refused, and nothing is changed: a successor has taken")
}

func TestARecoveryStartsFromTheNewestSoundDisk(t *testing.T) {
	spec, seen := running(t)
	loseQuorum(seen)
	spec.Backups.Request = member.Restore{ID: "a", Recover: true}
	sealing := plan.Next(spec, seen)
	expect(t, sealing.String(), "next: keep clients away from m-0, m-1, m-2")
	seen = forecast.Apply(seen, sealing.Step)
	expect(t, plan.Next(spec, seen).String(), "next: prepare the restored data on m-2")
	seen.Homes[2].Report.Fault = member.Corrupt
	if start := plan.Next(spec, seen).Step.(plan.RunTask); start.Name != "m-1" || start.Task.Floor != 12 {
		t.Errorf("%+v", start)
	}
	seen.Homes[0].Report, seen.Homes[0].Ready = nil, true
	expect(t, plan.Next(spec, seen).String(), "next: refuse the request a")
}

func TestARecoveryIsRefusedWhileThereIsALeaderHoweverSlow(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request = member.Restore{ID: "a", Recover: true}
	for _, home := range seen.Homes {
		home.Report.State = member.Isolated // Its reads time out.
	}
	expect(t, plan.Next(spec, seen).Message, "the request a is refused, and nothing is changed: the cluster has a leader")
	loseQuorum(seen)
	seen.Homes[1].Report.LeaderFor = time.Second
	expect(t, plan.Next(spec, seen).String(), "wait: waiting to see whether the members elect a leader")
}

func TestOnlyAHealthyMajorityIsCalledAQuorum(t *testing.T) {
	_, seen := running(t)
	refusedWith := func(want error) {
		t.Helper()
		if _, err := plan.Staging(seen, member.Restore{ID: "a", Recover: true}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	refusedWith(plan.ErrQuorate)
	seen.Homes[0].Report, seen.Homes[0].Ready = nil, false
	refusedWith(plan.ErrQuorate)
	seen.Homes[1].Report, seen.Homes[1].Ready = nil, false
	refusedWith(plan.ErrHasLeader)
	seen.Homes[2].Report, seen.Homes[2].Ready = nil, true
	refusedWith(plan.ErrMayHaveQuorum)
}

func TestARecoveryIsPreparedAgainIfADiskMovesOnAndLetsClientsBackIfItIsRefused(t *testing.T) {
	spec, seen := running(t)
	loseQuorum(seen)
	spec.Backups.Request = member.Restore{ID: "a", Recover: true}
	for range 2 {
		seen = forecast.Apply(seen, plan.Next(spec, seen).Step)
	}
	expect(t, plan.Next(spec, seen).String(), "next: record the new epoch")
	seen.Homes[2].Report.DataRevision++
	expect(t, plan.Next(spec, seen).String(), "next: prepare the restored data on m-2")
	seen.Homes[0].Report.Leader = seen.Homes[0].Report.ID
	steps, _, _ := settle(t, spec, seen)
	expect(t, steps, "refuse the request a; let clients back to m-0, m-1, m-2")
}

func TestARestoreIsRefusedByAPauseOrAMemberWithNoRoom(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request, spec.Paused = member.Restore{ID: "a", From: store}, true
	steps, _, after := settle(t, spec, seen)
	spec.Paused = false
	if more, _, _ := settle(t, spec, after); steps != "refuse the request a" || more != "" {
		t.Errorf("paused: %s; resumed: %s", steps, more)
	}
	seen.Homes[2].Report.DiskFree = 80 << 20
	_, _, after = settle(t, spec, seen)
	expect(t, after.Founding.Restores.Last.Message, "each member needs 160.0 MiB of free disk to join the new epoch, and there is less on m-2")
}

func TestARestoreIsPreparedOnceWhileTheClusterTakesWrites(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request = member.Restore{ID: "a", From: store, Unchecked: true}
	seen = forecast.Apply(seen, plan.Next(spec, seen).Step)
	seen.Homes[2].Report.DataRevision++
	expect(t, plan.Next(spec, seen).String(), "next: record the new epoch")
}

func TestANewEpochSetsItsUsersBeforeAnyMemberJoins(t *testing.T) {
	spec, seen := running(t)
	spec.Auth.Enabled, spec.Backups.Request = true, member.Restore{ID: "a", From: store}
	if steps, _, _ := settle(t, spec, seen); !strings.Contains(steps, "start the new epoch on m-1; record the cluster ID; update the users; set aside") {
		t.Error(steps)
	}
}

func TestAStaleCoordinatorBeginsNoSecondEpoch(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request = member.Restore{ID: "a", From: store}
	staged := forecast.Apply(seen, plan.Next(spec, seen).Step)
	late := plan.Next(spec, staged).Step.(plan.SettleRestore)
	if begun := edited(staged.Founding, late.Edit); edited(begun, late.Edit) != begun {
		t.Error("the step was taken twice")
	}
	late.ID = "b"
	if _, _, after := settle(t, spec, seen); !reflect.DeepEqual(edited(after.Founding, late.Edit), after.Founding) {
		t.Error("a step of the old epoch was taken in the new")
	}
}

func TestAFirstMemberThatLosesItsDataStallsWithTheRestKept(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request = member.Restore{ID: "a", From: store}
	for range 2 {
		seen = forecast.Apply(seen, plan.Next(spec, seen).Step)
	}
	seen.Homes[1].Report.Staging, spec.Paused = nil, true
	steps, _, seen := settle(t, spec, seen)
	spec.Paused = false
	more, end, seen := settle(t, spec, seen)
	expect(t, steps+more+"; "+end.String(), "end the old epoch on m-0, m-1, m-2; stall: m-1 has lost the new epoch's data")
	spec.Backups.Request = member.Restore{ID: "b", Recover: true}
	if steps, end, _ = settle(t, spec, seen); end.Verdict != plan.Settled {
		t.Errorf("%s; %v", steps, end)
	}
}

func TestARevertReachesAFirstMemberThatHangs(t *testing.T) {
	spec, seen := running(t)
	spec.Backups.Request = member.Restore{ID: "a", From: store}
	for range 4 {
		seen = forecast.Apply(seen, plan.Next(spec, seen).Step)
	}
	first := &seen.Homes[1]
	first.Report.State, first.Report.Leader, first.Report.LeaderFor = member.Bootstrapping, 0, time.Minute
	expect(t, plan.Next(spec, seen).String(), "wait: waiting for the new epoch's first member")
	first.Drift = plan.NeedsRestart
	expect(t, plan.Next(spec, seen).String(), "next: restart m-1")
}

func TestFoundingWithBackups(t *testing.T) {
	spec := plan.Spec{Prefix: "m", Replicas: 3, Backups: plan.Backups{To: store, Request: member.Restore{ID: "left over", From: store}}}
	if steps, _, _ := settle(t, spec, plan.Observation{}); strings.Contains(steps, "restored") || !strings.Contains(steps, "store is empty; record the founding") {
		t.Errorf("a new cluster: %s", steps)
	}
	spec.Backups.Initial.From = store
	steps, end, seen := settle(t, spec, plan.Observation{})
	expect(t, steps, "create m-0, m-1, m-2; prepare the restored data on m-0; record the founding; start the new epoch on m-0")
	if end.Verdict != plan.Settled || len(seen.Founding.Restores.Spent) != 1 {
		t.Errorf("%v, with %+v", end, seen.Founding)
	}
}

func TestALostRecordIsRecalledFromTheLatestEpoch(t *testing.T) {
	spec, seen := running(t)
	later := member.Epoch{}.After(seen.Founding.Token)
	seen.Homes[1].Report.Token, seen.Homes[1].Report.Epoch, seen.Founding = "later", later, nil
	if founding := plan.Next(spec, seen).Step.(plan.RecordFounding).Founding; founding.Token != "later" || founding.Epoch.Number != 1 {
		t.Errorf("%+v", founding)
	}
}
