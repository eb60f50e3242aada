package platform

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

func TestWhyAPodDoesNotRun(t *testing.T) {
	const (
		unschedulable = "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: "
		crashing      = "containerStatuses: [{name: etcd, restartCount: 2, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]"
	)
	now := time.Now()
	for _, test := range []struct {
		status, node string
		age          time.Duration
		peerRuns     bool
		kind         plan.ProblemKind
		says         string
	}{
		{unschedulable + "Insufficient cpu}]", "", time.Second, false, plan.NoProblem, "is starting"},
		{unschedulable + "'Insufficient cpu. preemption: no anti-affinity victims'}]", "", time.Minute, false, plan.Unplaceable, "Insufficient cpu"},
		{unschedulable + "did not match pod anti-affinity rules}]", "", time.Minute, false, plan.Crowded, "spec.shareNodes"},
		{"initContainerStatuses: [{image: typo, state: {waiting: {reason: ErrImagePull}}}]", "n1", 0, true, plan.BadTemplate, "typo cannot be pulled"},
		{crashing, "n1", time.Minute, false, plan.BadTemplate, "OOMKilled"},
		{crashing, "n1", time.Minute, true, plan.Stuck, "OOMKilled"},
		{"phase: Pending", "n1", time.Minute, false, plan.Stuck, "the volume is not attached"},
		{"phase: Pending", "n1", time.Hour, false, plan.Stuck, "the volume is not attached"},
		{unschedulable + "Insufficient cpu}]", "", time.Hour, false, plan.Unplaceable, "Insufficient cpu"},
	} {
		s, h := snapshotOf(t, ""), runningHome(t, "")
		h.pod.Status, h.pod.Spec.NodeName, h.pod.CreationTimestamp = parse[corev1.PodStatus](t, test.status), test.node, metav1.NewTime(now.Add(-test.age))
		if Trim(h.pod); test.peerRuns {
			s.homes = []*home{runningHome(t, "")}
		}
		got := s.problem(h, evidence{now: now, warning: func(client.Object) string { return "the volume is not attached" }})
		passing := test.age < time.Hour && test.kind != plan.BadTemplate && test.status != crashing
		if got.Kind != test.kind || got.Passing != passing || !strings.Contains(got.Message, test.says) {
			t.Errorf("%+v gave %+v", test, got)
		}
	}
}

func TestAControllerThatLagsIsNotTakenForABadSpec(t *testing.T) {
	now := time.Now()
	for _, test := range []struct {
		age              time.Duration
		admitted         bool
		refusal, warning string
		passing          bool
		says             string
	}{
		{time.Second, false, "exceeded quota", "", true, "is starting"},
		{10 * time.Second, false, "exceeded quota", "", false, "exceeded quota"},
		{10 * time.Second, false, "", "forbidden", false, "forbidden"},
		{2 * time.Minute, false, "", "", true, "has yet to make"},
		{2 * time.Minute, true, "", "", true, "has yet to make"},
		{2 * time.Minute, true, "", "connection refused", true, "has yet to make"},
		{time.Hour, true, "", "only the controller is forbidden", false, "only the controller"},
		{time.Hour, true, "", "", false, "kube-controller-manager"},
	} {
		h := runningHome(t, "")
		h.pod, h.admitted, h.refusal = nil, test.admitted, test.refusal
		got := snapshotOf(t, "").problem(h, evidence{now: now, podlessSince: now.Add(-test.age), warning: func(client.Object) string { return test.warning }})
		// No member is replaced for BadTemplate, and another home would get no pod either.
		if (got.Kind == plan.BadTemplate) != (test.age > patience) || got.Passing != test.passing || !strings.Contains(got.Message, test.says) {
			t.Errorf("%+v gave %+v", test, got)
		}
	}
}

func TestATrialStallsOnlyForTheImagesOwnFault(t *testing.T) {
	const passes, waits, stalls = "passes", "waits", "stalls"
	now := time.Now()
	for _, test := range []struct {
		status string
		age    time.Duration
		want   string
	}{
		{"phase: Succeeded", 0, passes},
		{"phase: Pending", time.Minute, waits},
		{"phase: Pending", time.Hour, passes},
		{"phase: Failed, reason: OutOfcpu", 0, passes},
		{"phase: Failed, containerStatuses: [{state: {terminated: {reason: OOMKilled, exitCode: 137}}}]", 0, passes},
		{"phase: Failed, containerStatuses: [{state: {terminated: {reason: StartError, exitCode: 128}}}]", 0, stalls},
		{"phase: Failed, containerStatuses: [{name: pull-0, state: {terminated: {reason: StartError, exitCode: 128}}}]", 0, passes},
		{"phase: Pending, containerStatuses: [{name: pull-0, state: {waiting: {reason: CreateContainerConfigError}}}]", 0, passes},
		{"phase: Pending, containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]", time.Hour, stalls},
	} {
		trial := corev1.Pod{Status: parse[corev1.PodStatus](t, test.status)}
		trial.CreationTimestamp = metav1.NewTime(now.Add(-test.age))
		got := passes
		if err := judgeTrial(&trial, now); agentapi.IsRefusal(err) {
			got = waits
		} else if err != nil && BlockerOf(err).Verdict == plan.Stall {
			got = stalls
		}
		if got != test.want {
			t.Errorf("%+v %s", test, got)
		}
	}
}

func TestAQuotaIsJudgedWithoutTheOldPod(t *testing.T) {
	old := &corev1.Pod{Spec: parse[corev1.PodSpec](t, "containers: [{resources: {requests: {memory: 1Gi}, limits: {cpu: 1}}}]")}
	for figures, fits := range map[string]bool{
		"requested: pods=1, used: pods=3, limited: pods=3":                                                    true,
		"requested: pods=1, used: pods=3, limited: pods=2":                                                    false,
		"requested: limits.cpu=1,memory=1Gi, used: limits.cpu=3,memory=3Gi, limited: limits.cpu=3,memory=3Gi": true,
		"requested: requests.memory=1025Mi, used: requests.memory=3Gi, limited: requests.memory=3Gi":          false,
	} {
		if fitsOnceFreed(`pods "main-0-0" is forbidden: exceeded quota: team, `+figures, old) != fits {
			t.Errorf("%s: want %t", figures, fits)
		}
	}
}

func TestAFileSystemThatGrowsOnlyAtMountTakesOneRestart(t *testing.T) {
	grown := metav1.Now()
	h := runningHome(t, "")
	h.claim = &corev1.PersistentVolumeClaim{Status: parse[corev1.PersistentVolumeClaimStatus](t, "conditions: [{type: FileSystemResizePending, status: 'True'}]")}
	h.claim.Status.Conditions[0].LastTransitionTime = grown
	if h.growsOnlyAtMount(grown.Add(time.Minute)) || !h.growsOnlyAtMount(grown.Add(time.Hour)) {
		t.Error("the kubelet must have its time, and no more")
	}
	if h.pod.CreationTimestamp = metav1.NewTime(grown.Add(onlineGrowth)); h.growsOnlyAtMount(grown.Add(time.Hour)) {
		t.Error("the member is restarted twice")
	}
}
