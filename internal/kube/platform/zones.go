package platform

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/member"
)

// zonesOf lists the zones that have a node on which a member could run.
func zonesOf(nodes []corev1.Node, template *v1alpha1.PodTemplate) []member.Zone {
	pod, _ := template.PodSpec() // No home is made for a spec that does not decode.
	selector := labels.SelectorFromSet(pod.NodeSelector)
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool {
			return t.ToleratesTaint(klog.Background(), &taint, false)
		})
	}
	var zones []member.Zone
	for i := range nodes {
		node := &nodes[i]
		zone := node.Labels[corev1.LabelTopologyZone]
		if zone != "" && !node.Spec.Unschedulable && selector.Matches(labels.Set(node.Labels)) && !slices.ContainsFunc(node.Spec.Taints, repels) {
			zones = append(zones, member.Zone(zone))
		}
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}
