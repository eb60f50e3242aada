package summary

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

const generation = 2

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// healthy is three members that match their spec, of which the first leads.
func healthy() coordinate.Survey {
	survey := coordinate.Survey{Generation: generation, Spec: plan.Spec{Prefix: "main", Replicas: 3}}
	seen := &survey.Observation
	seen.Founding, seen.NextOrdinal = &plan.ClusterRecord{Token: "t", ClusterID: 9}, 3
	var peers member.Peers
	for i := range 3 {
		name := member.Name(fmt.Sprint("main-", i))
		address := member.Address{Host: string(name), Port: member.DefaultPort}
		peers = append(peers, member.Peer{ID: member.ID(i + 1), Name: name, PeerURL: address.PeerURL()})
		seen.Homes = append(seen.Homes, plan.Home{Name: name, Address: address, Node: string(name), Instance: "run"})
	}
	for i, peer := range peers {
		seen.Homes[i].Report = &member.Report{
			Name: peer.Name, Sequence: 1, State: member.Serving, Redialled: true, HealthyFor: time.Hour, Capabilities: member.Capabilities,
			OnDisk:  member.OnDisk{Disk: member.DiskID(peer.Name), HasData: true, Token: "t"},
			Process: member.Process{Running: true, Version: "3.7.4"},
			Raft:    member.Raft{ClusterID: 9, ID: peer.ID, Leader: 1, LeaderFor: time.Hour, Term: 2, Members: peers},
		}
	}
	return survey
}

func document() *v1alpha1.EtcdCluster {
	c := &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Name: "main", Generation: generation}}
	c.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	return c
}

func statusOf(survey coordinate.Survey, now time.Time) v1alpha1.EtcdClusterStatus {
	return Status(document(), coordinate.Assess(survey), now)
}

func find(status v1alpha1.EtcdClusterStatus, kind string) metav1.Condition {
	return *meta.FindStatusCondition(status.Conditions, kind)
}

// lost is a rollout whose first member has been updated, and finds no peer.
func lost(s *coordinate.Survey) {
	homes := s.Observation.Homes
	homes[0].Drift, homes[1].Drift = plan.NeedsRestart, plan.NeedsRestart
	homes[2].Report.State, homes[2].Report.Leader = member.Bootstrapping, 0
}

// judge is what Flux and Argo CD would make of a status.
func judge(t *testing.T, status v1alpha1.EtcdClusterStatus) kstatus.Status {
	t.Helper()
	c := document()
	c.Status = status
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(c)
	if err != nil {
		t.Fatal(err)
	}
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: object})
	if err != nil {
		t.Fatal(err)
	}
	return result.Status
}

func TestKstatusAndHealth(t *testing.T) {
	type survey = coordinate.Survey
	silence := func(s *survey, from int) {
		for i := from; i < 3; i++ {
			s.Observation.Homes[i].Report = nil
		}
	}
	for name, c := range map[string]struct {
		change func(*survey)
		reason plan.Reason
		want   kstatus.Status
		health Health
	}{
		"settled":         {func(*survey) {}, plan.ReasonSettled, kstatus.CurrentStatus, Healthy},
		"an old spec":     {func(s *survey) { s.Generation-- }, plan.ReasonSettled, kstatus.InProgressStatus, Healthy},
		"scaling":         {func(s *survey) { s.Spec.Replicas = 5 }, plan.ReasonJoining, kstatus.InProgressStatus, Degraded},
		"a member down":   {func(s *survey) { silence(s, 2) }, plan.ReasonMemberDown, kstatus.InProgressStatus, Degraded},
		"nobody answers":  {func(s *survey) { silence(s, 0) }, plan.ReasonNoQuorum, kstatus.InProgressStatus, Unavailable},
		"a slow start":    {lost, plan.ReasonMemberStarting, kstatus.InProgressStatus, Degraded},
		"a failed update": {func(s *survey) { lost(s); s.Observation.Homes[2].DownFor = time.Hour }, plan.ReasonMemberFailed, kstatus.FailedStatus, Degraded},
		"paused at rest":  {func(s *survey) { s.Spec.Paused = true }, plan.ReasonPaused, kstatus.CurrentStatus, Healthy},
		"paused midway":   {func(s *survey) { s.Spec.Paused, s.Spec.Replicas = true, 5 }, plan.ReasonPaused, kstatus.InProgressStatus, Healthy},
		"a blocker": {func(s *survey) {
			s.Observation.Blockers = []plan.Blocker{{Verdict: plan.Stall, Reason: "NameTaken"}}
		}, "NameTaken", kstatus.FailedStatus, Degraded},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy()
			c.change(&s)
			status := statusOf(s, noon)
			ready := find(status, v1alpha1.ConditionReady)
			if got := judge(t, status); got != c.want || HealthOf(status) != c.health || ready.Reason != string(c.reason) {
				t.Errorf("kstatus says %s, the health is %d, and Ready is %+v", got, HealthOf(status), ready)
			}
			if got, want := argoHealth(t, status), argoVerdicts[name]; got != want {
				t.Errorf("Argo CD says %s, want %s", got, want)
			}
		})
	}
}

func TestAStatusThatNobodyVouchesForIsNotCurrent(t *testing.T) {
	last, later := statusOf(healthy(), noon), noon.Add(time.Hour)
	unobserved := Unobserved(last, generation, plan.Decision{Verdict: plan.Wait, Reason: "NoOperator"}, later)
	if got := judge(t, unobserved); got != kstatus.InProgressStatus || HealthOf(unobserved) != Unavailable || unobserved.Leader != "" {
		t.Errorf("unobserved: %s, %+v", got, unobserved)
	}
	if got := judge(t, Unobserved(last, generation, plan.Decision{Verdict: plan.Stall, Reason: "LedgerDamaged"}, later)); got != kstatus.FailedStatus {
		t.Errorf("unobserved until a person acts: %s", got)
	}
	outdated := Outdated(last, plan.Decision{Verdict: plan.Wait, Reason: "Pending"}, later)
	if got := judge(t, outdated); got != kstatus.InProgressStatus || HealthOf(outdated) != Degraded || outdated.Members[0].UpToDate {
		t.Errorf("outdated: %s, %+v", got, outdated)
	}
	if HealthOf(last) != Healthy {
		t.Error("the last status was changed in place")
	}
}

func TestTheConditionsHaveTheAPIsNames(t *testing.T) {
	s := healthy()
	s.Template.Backup = &member.Backup{}
	s.Observation.Homes[1].Report.Backup = &member.BackupReport{Verified: member.Verification{Point: member.Point{Time: noon}}}
	var got []string
	for _, c := range statusOf(s, noon).Conditions {
		got = append(got, c.Type)
	}
	if want := []string{
		v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled, v1alpha1.ConditionQuorate, v1alpha1.ConditionZoneResilient,
		v1alpha1.ConditionSpaceAvailable, v1alpha1.ConditionCertificatesCurrent, v1alpha1.ConditionResponsive, v1alpha1.ConditionConnected,
		v1alpha1.ConditionBackedUp, v1alpha1.ConditionBackupVerified,
	}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyAChangeOfStatusIsATransition(t *testing.T) {
	later := noon.Add(time.Hour)
	stored := document()
	stored.Status = statusOf(healthy(), noon)
	remembered := conditions.Date(conditions.Of(coordinate.Assess(healthy()), noon), nil, noon)
	cutOff := []member.Transition{{Type: conditions.Quorate, Status: member.False, At: noon.Add(time.Minute)}}
	for name, c := range map[string]struct {
		document *v1alpha1.EtcdCluster
		change   func(leader, follower *member.Report)
		want     time.Time
	}{
		"on Kubernetes":              {stored, func(_, _ *member.Report) {}, noon},
		"the leader has restarted":   {document(), func(_, f *member.Report) { f.Transitions = remembered }, noon},
		"a follower was cut off":     {document(), func(l, f *member.Report) { l.Transitions, f.Transitions = remembered, cutOff }, noon},
		"an older agent coordinates": {document(), func(l, f *member.Report) { l.Capabilities, f.Transitions = nil, remembered }, later},
	} {
		s := healthy()
		s.Observation.Homes[2].Report = nil
		c.change(s.Observation.Homes[0].Report, s.Observation.Homes[1].Report)
		status := Status(c.document, coordinate.Assess(s), later)
		ready, quorate := find(status, v1alpha1.ConditionReady), find(status, v1alpha1.ConditionQuorate)
		if !ready.LastTransitionTime.Time.Equal(later) || !quorate.LastTransitionTime.Time.Equal(c.want) {
			t.Errorf("%s: Ready changed at %s, and Quorate at %s", name, ready.LastTransitionTime, quorate.LastTransitionTime)
		}
	}
}

func TestAPublishedDecisionIsShownOnlyWhileItIsCurrent(t *testing.T) {
	// No planner here would say this, as that of another release might.
	const own plan.Reason = "TheCoordinatorsOwn"
	for name, c := range map[string]struct {
		since func(*coordinate.Survey)
		want  plan.Reason
	}{
		"nothing has happened": {func(*coordinate.Survey) {}, own},
		"a member has died":    {func(s *coordinate.Survey) { s.Observation.Homes[2].Report = nil }, plan.ReasonMemberDown},
		"a member has news":    {func(s *coordinate.Survey) { s.Observation.Homes[2].Report.Sequence++ }, plan.ReasonSettled},
		"the spec has changed": {func(s *coordinate.Survey) { s.Generation, s.Spec.Replicas = generation+1, 5 }, plan.ReasonJoining},
	} {
		s := healthy()
		leader := s.Observation.Homes[0].Report
		before := *leader
		leader.Decided = coordinate.Outcome{Survey: s, Decision: plan.Decision{Verdict: plan.Settled, Reason: own}}.Published()
		if leader.Transitions = []member.Transition{{At: noon}}; leader.HasNewsOver(&before) {
			t.Fatal("publishing wakes the coordinator")
		}
		c.since(&s)
		if got := find(statusOf(s, noon), v1alpha1.ConditionReady); got.Reason != string(c.want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAStallThatTakesTimeOutlastsOtherNews(t *testing.T) {
	timed, seen := healthy(), healthy()
	lost(&timed)
	lost(&seen)
	timed.Observation.Homes[2].DownFor = time.Hour
	seen.Observation.Homes[0].Report.Decided = coordinate.Assess(timed).Published()
	seen.Observation.Homes[1].Report.Sequence++
	if got := find(statusOf(seen, noon), v1alpha1.ConditionStalled); got.Status != metav1.ConditionTrue || !strings.Contains(got.Message, "has not found its peers") {
		t.Errorf("got %+v", got)
	}
}

func TestAStepThatFailsSaysWhy(t *testing.T) {
	s := healthy()
	s.Spec.Replicas = 5
	onKubernetes := coordinate.Assess(s)
	onKubernetes.StepError = errors.New("no room")
	s.Observation.Homes[0].Report.StepError = "no room" // All that the first release's agents publish.
	for _, outcome := range []coordinate.Outcome{onKubernetes, coordinate.Assess(s)} {
		if got := find(Status(document(), outcome, noon), v1alpha1.ConditionReady); !strings.HasSuffix(got.Message, "(not yet: no room)") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAWarningLeavesAClusterHealthy(t *testing.T) {
	c := document()
	c.Spec.Etcd.Flags = map[string]v1alpha1.FlagValue{"unsafe-no-fsync": "true"}
	status := Status(c, coordinate.Assess(healthy()), noon)
	if len(status.Warnings) != 1 || HealthOf(status) != Healthy || judge(t, status) != kstatus.CurrentStatus {
		t.Errorf("got %+v", status)
	}
}
