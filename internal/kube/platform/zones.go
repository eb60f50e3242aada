package platform

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// nodesByZone names the nodes on which a member could run.
type nodesByZone map[member.Zone][]string

func (n nodesByZone) zones() []member.Zone { return slices.Sorted(maps.Keys(n)) }

func (p *Platform) usableNodes(ctx context.Context) (nodesByZone, error) {
	var nodes corev1.NodeList
	err := ignoreForbidden(p.Cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy))
	return usable(nodes.Items, &p.last.Document.Spec.PodTemplate), err
}

func usable(nodes []corev1.Node, template *v1alpha1.PodTemplate) nodesByZone {
	pod, _ := template.PodSpec() // No home is made for a spec that does not decode.
	selector := labels.SelectorFromSet(pod.NodeSelector)
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool {
			return t.ToleratesTaint(klog.Background(), &taint, false)
		})
	}
	found := nodesByZone{}
	for i := range nodes {
		node := &nodes[i]
		zone := member.Zone(node.Labels[corev1.LabelTopologyZone])
		if zone != "" && !node.Spec.Unschedulable && selector.Matches(labels.Set(node.Labels)) && !slices.ContainsFunc(node.Spec.Taints, repels) {
			found[zone] = append(found[zone], node.Name)
		}
	}
	return found
}

// room says which zones have a node for one more member.
func (n nodesByZone) room(homes []plan.Home, shareNodes bool) map[member.Zone]bool {
	free := func(node string) bool {
		return shareNodes || !slices.ContainsFunc(homes, func(h plan.Home) bool { return h.Node == node })
	}
	room := map[member.Zone]bool{}
	for zone, nodes := range n {
		room[zone] = slices.ContainsFunc(nodes, free)
	}
	return room
}

func shareAZone(homes []plan.Home) bool {
	return slices.ContainsFunc(homes, func(a plan.Home) bool {
		return slices.ContainsFunc(homes, func(b plan.Home) bool { return a.Name != b.Name && a.Zone == b.Zone })
	})
}
