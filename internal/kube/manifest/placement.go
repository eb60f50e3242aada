package manifest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/internal/core/member"
)

func (c Cluster) affinity(zone member.Zone) *corev1.Affinity {
	apart := func(topology string) corev1.PodAffinityTerm {
		return corev1.PodAffinityTerm{TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: c.Selector()}}
	}
	others := &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
		{Weight: 100, PodAffinityTerm: apart(corev1.LabelTopologyZone)},
	}}
	if c.Document.Spec.ShareNodes {
		others.PreferredDuringSchedulingIgnoredDuringExecution = append(others.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: apart(corev1.LabelHostname)})
	} else {
		others.RequiredDuringSchedulingIgnoredDuringExecution = []corev1.PodAffinityTerm{apart(corev1.LabelHostname)}
	}
	affinity := &corev1.Affinity{PodAntiAffinity: others}
	inZone := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{string(zone)}},
	}}
	switch {
	case zone == "":
	case c.pinned():
		affinity.NodeAffinity = &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{inZone}},
		}
	default:
		affinity.NodeAffinity = &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: inZone}},
		}
	}
	return affinity
}

// tolerations keep a member on a node that has lost touch with the API server. It may well be serving,
// and healing replaces it if it is not.
func tolerations() []corev1.Toleration {
	return []corev1.Toleration{
		{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	}
}

// keepPlacement puts back what a merge drops. It replaces these lists whole, and choosing a node pool
// must not cost a member its zone or its own node.
func keepPlacement(pod, base *corev1.PodSpec) {
	for _, toleration := range base.Tolerations {
		if !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool { return t.Key == toleration.Key }) {
			pod.Tolerations = append(pod.Tolerations, toleration)
		}
	}
	pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
	pod.Affinity.PodAntiAffinity = cmp.Or(pod.Affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	others, baseOthers := pod.Affinity.PodAntiAffinity, base.Affinity.PodAntiAffinity
	include(&others.RequiredDuringSchedulingIgnoredDuringExecution, baseOthers.RequiredDuringSchedulingIgnoredDuringExecution)
	include(&others.PreferredDuringSchedulingIgnoredDuringExecution, baseOthers.PreferredDuringSchedulingIgnoredDuringExecution)

	baseNodes := base.Affinity.NodeAffinity
	if baseNodes == nil {
		return
	}
	pod.Affinity.NodeAffinity = cmp.Or(pod.Affinity.NodeAffinity, baseNodes)
	nodes := pod.Affinity.NodeAffinity
	include(&nodes.PreferredDuringSchedulingIgnoredDuringExecution, baseNodes.PreferredDuringSchedulingIgnoredDuringExecution)
	if zone := baseNodes.RequiredDuringSchedulingIgnoredDuringExecution; zone != nil {
		nodes.RequiredDuringSchedulingIgnoredDuringExecution = cmp.Or(nodes.RequiredDuringSchedulingIgnoredDuringExecution, zone)
		// Terms are alternatives, so each must name the zone.
		terms := nodes.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
		for i := range terms {
			include(&terms[i].MatchExpressions, zone.NodeSelectorTerms[0].MatchExpressions)
		}
	}
}

func include[T any](list *[]T, items []T) {
	for _, item := range items {
		if !slices.ContainsFunc(*list, func(other T) bool { return equality.Semantic.DeepEqual(item, other) }) {
			*list = append(*list, item)
		}
	}
}
