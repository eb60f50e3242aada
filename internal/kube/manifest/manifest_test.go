package manifest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
)

func clusterWith(t *testing.T, spec string) Cluster {
	t.Helper()
	var document v1alpha1.EtcdCluster
	if err := yaml.UnmarshalStrict([]byte("metadata: {name: main, namespace: shop}\nspec: {"+spec+"}"), &document); err != nil {
		t.Fatal(err)
	}
	if errs := document.Validate(); len(errs) > 0 {
		t.Fatal(errs)
	}
	document.Spec.Default()
	return For(&document, Settings{AgentImage: "quorate:1", EtcdRepository: DefaultEtcdRepository, User: DefaultUser, OperatorNamespace: "quorate"})
}

func podOf(t *testing.T, c Cluster, zone member.Zone) corev1.PodTemplateSpec {
	t.Helper()
	var set appsv1.StatefulSet
	if err := c.ShapeStatefulSet(&set, "main-0", zone); err != nil {
		t.Fatal(err)
	}
	return set.Spec.Template
}

func TestEveryValidNameGivesValidAndDistinctObjects(t *testing.T) {
	names := rapid.StringMatching(`[a-z0-9]([-a-z0-9]{0,60}[a-z0-9])?(\.[a-z0-9]{1,60}){0,3}`)
	rapid.Check(t, func(t *rapid.T) {
		name := names.Draw(t, "name")
		n := NamesOf("shop", name)
		last := member.NameFor(n.Prefix, 99999)
		// A StatefulSet's pods carry its name and a hash of ten characters in a label.
		for _, label := range []string{n.Client(), string(last) + "-0123456789", PodName(last), TrialName(last)} {
			if problems := validation.IsDNS1035Label(label); len(problems) > 0 {
				t.Fatalf("%s: %v", label, problems)
			}
		}
		for _, other := range []string{name + "x", name + ".x", "e" + name, strings.ReplaceAll(name, ".", "-")} {
			if other != name && NamesOf("shop", other).Prefix == n.Prefix {
				t.Fatalf("%s and %s share the prefix %s", name, other, n.Prefix)
			}
		}
	})
}

func TestOnlySomeChangesRestartMembers(t *testing.T) {
	base := clusterWith(t, "").Digest()
	for spec, restarts := range map[string]bool{
		"replicas: 5": false, "version: v3.7.4": false, "paused: true": false, "selfHosted: true": false,
		"storage: {size: 1Ti}": false, "resources: {limits: {cpu: 2}}": false, "placement: {zones: [a]}": false,
		"service: {type: NodePort}": false, "networkPolicy: {enabled: true}": false, "healing: {after: 1h}": false,
		"version: 3.7.3": true, "restartedAt: now": true, "etcd: {quota: 1Gi}": true, "drainDelay: 0s": true, "drainDelay: 9s": true,
		"image: {repository: mirror}": true, "shareNodes: true": true, "podTemplate: {spec: {priorityClassName: high}}": true,
		"podTemplate: {metadata: {labels: {a: b}}}": true, "etcd: {prefixMetrics: 5}": true,
	} {
		if got := clusterWith(t, spec).Digest() != base; got != restarts {
			t.Errorf("{%s} restarts members: %t, want %t", spec, got, restarts)
		}
	}
	upgraded := clusterWith(t, "")
	upgraded.Settings = Settings{AgentImage: "quorate:2", EtcdRepository: "mirror", User: 1}
	if upgraded.Digest() != base || upgraded.Images() == clusterWith(t, "").Images() {
		t.Error("the operator's settings must change a member's next images, and not its revision")
	}
}

// If this fails, upgrading the operator would restart every member of every cluster.
func TestTheRevisionOfADefaultClusterNeverChanges(t *testing.T) {
	if got, want := clusterWith(t, "version: 3.7.4").Digest(), "5068ff0c79462a71"; got != want {
		t.Errorf("the revision is %s, and was %s", got, want)
	}
}

func TestOverridesKeepAMembersZoneNodeAndLabels(t *testing.T) {
	c := clusterWith(t, `placement: {zones: [a]}, podTemplate: {metadata: {labels: {quorate.dev/cluster: other, team: shop}}, spec: {
		tolerations: [{key: pool, operator: Exists}],
		containers: [{name: etcd, env: [{name: GOGC, value: "50"}]}],
		affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
			{matchExpressions: [{key: pool, operator: Exists}]}, {matchExpressions: [{key: spare, operator: Exists}]}]}}}}}`)
	pod := podOf(t, c, "a")
	for _, term := range pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if len(term.MatchExpressions) != 2 || term.MatchExpressions[1].Values[0] != "a" {
			t.Errorf("a term lacks the zone: %v", term)
		}
	}
	if len(pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) != 1 || len(pod.Spec.Tolerations) != 3 {
		t.Errorf("the pod has %v and %v", pod.Spec.Affinity, pod.Spec.Tolerations)
	}
	if pod.Labels[LabelCluster] != "main" || pod.Labels["team"] != "shop" || len(MemberContainer(&pod.Spec).Env) != 2 {
		t.Errorf("the pod has %v and %v", pod.Labels, MemberContainer(&pod.Spec).Env)
	}
}

func TestAPodFitsMeshesAutoscalersAndLargeNamespaces(t *testing.T) {
	pod := podOf(t, clusterWith(t, ""), "")
	for key, want := range map[string]string{
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
		"traffic.sidecar.istio.io/excludeInboundPorts":   "2380,2382",
		"config.linkerd.io/skip-outbound-ports":          "2380,2382",
	} {
		if pod.Annotations[key] != want {
			t.Errorf("%s is %q, want %q", key, pod.Annotations[key], want)
		}
	}
	if *pod.Spec.EnableServiceLinks || *pod.Spec.AutomountServiceAccountToken || slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.TolerationSeconds != nil }) {
		t.Errorf("the pod is %+v", pod.Spec)
	}
}

func TestTheKubeletExpandsNothingInAFlag(t *testing.T) {
	const value = "$(HOME) costs $$5"
	pod := podOf(t, clusterWith(t, "etcd: {flags: {cors: '"+value+"'}}"), "")
	written := MemberContainer(&pod.Spec).Env[0].Value
	var config member.Config
	if err := json.Unmarshal([]byte(strings.ReplaceAll(written, "$$", "$")), &config); err != nil {
		t.Fatal(err)
	}
	if config.Template.Flags["cors"] != value || strings.Contains(strings.ReplaceAll(written, "$$", ""), "$") {
		t.Errorf("the variable is %s", written)
	}
}

func TestHelperPodsAreInNoServiceOrBudget(t *testing.T) {
	c := clusterWith(t, "")
	pod := podOf(t, c, "")
	trial, err := c.TrialPod("main-0", &corev1.Pod{Spec: corev1.PodSpec{NodeName: "n1"}})
	if err != nil {
		t.Fatal(err)
	}
	probe, err := c.ProbePod(&pod.Spec)
	if err != nil {
		t.Fatal(err)
	}
	for _, selector := range []labels.Set{c.Selector(), memberSelector("main-0")} {
		selects := func(set labels.Set) bool { return selector.AsSelector().Matches(set) }
		if !selects(pod.Labels) || selects(trial.Labels) || selects(probe.Labels) {
			t.Errorf("%v must select %v, and neither %v nor %v", selector, pod.Labels, trial.Labels, probe.Labels)
		}
	}
}

func TestTheBudgetIsAnIntegerThatKeepsQuorum(t *testing.T) {
	for voters, want := range []string{"0", "0", "1", "2", "3", "3", "4", "4"} {
		var budget policyv1.PodDisruptionBudget
		if clusterWith(t, "").ShapeBudget(&budget, voters, 0); budget.Spec.MinAvailable.String() != want || budget.Spec.MaxUnavailable != nil {
			t.Errorf("%d voters have the budget %+v, want minAvailable %s", voters, budget.Spec, want)
		}
	}
}

func TestAMemberThatHasShedItsClientsCountsTowardsTheBudget(t *testing.T) {
	for _, c := range []struct{ voters, shed, want int }{{3, 1, 1}, {5, 1, 2}, {5, 2, 1}, {3, 2, 1}} {
		var budget policyv1.PodDisruptionBudget
		if clusterWith(t, "").ShapeBudget(&budget, c.voters, c.shed); budget.Spec.MinAvailable.IntValue() != c.want {
			t.Errorf("%+v: the budget is %s", c, budget.Spec.MinAvailable)
		}
	}
}

func TestTheGracePeriodFollowsTheDrainDelayAndNotTheSize(t *testing.T) {
	for spec, want := range map[string]int64{"": 300, "replicas: 7": 300, "drainDelay: 2m": 1120, "drainDelay: 2m, replicas: 7": 1120} {
		if got := *podOf(t, clusterWith(t, spec), "").Spec.TerminationGracePeriodSeconds; got != want {
			t.Errorf("{%s}: the grace period is %d s, want %d", spec, got, want)
		}
	}
}

func TestAServiceLosesOnlyTheAnnotationsThatTheSpecGaveIt(t *testing.T) {
	var service corev1.Service
	clusterWith(t, "service: {type: NodePort, annotations: {a: '1', b: '2'}}").ShapeClientService(&service)
	service.Annotations["cloud"], service.Spec.Ports[0].NodePort = "kept", 30000
	clusterWith(t, "service: {type: LoadBalancer, annotations: {b: '3'}}").ShapeClientService(&service)
	if a := service.Annotations; a["a"] != "" || a["b"] != "3" || a["cloud"] != "kept" || service.Spec.Ports[0].NodePort != 30000 {
		t.Errorf("the Service is %+v", service)
	}
}

func TestThePeerPortIsOpenToStrangersOnlyInAnAdoption(t *testing.T) {
	for spec, sources := range map[string][]int{"": {1, 1, 0, 2}, "adopt: {endpoints: ['http://old:2379']}": {1, 0, 0, 2}} {
		var policy networkingv1.NetworkPolicy
		clusterWith(t, spec).ShapeNetworkPolicy(&policy)
		for i, rule := range policy.Spec.Ingress {
			if rule.Ports[0].Port.IntValue() != ClientPort+i || len(rule.From) != sources[i] {
				t.Errorf("{%s}: the rule %v should admit %d sources, where 0 is all", spec, rule, sources[i])
			}
		}
	}
}
