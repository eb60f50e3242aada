package platform

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/core/plan"
)

func TestAZoneHasRoomWhereANodeHasNoMember(t *testing.T) {
	nodes, homes := nodesByZone{"a": {"a1", "a2"}, "b": {"b1"}}, []plan.Home{{Node: "a1"}, {Node: "b1"}}
	for shared, want := range map[bool]string{false: "map[a:true b:false]", true: "map[a:true b:true]"} {
		if got := fmt.Sprint(nodes.room(homes, shared)); got != want {
			t.Errorf("with shareNodes %t: %s", shared, got)
		}
	}
}

func TestOnlyNodesThatTakeAMemberGiveZones(t *testing.T) {
	var nodes []corev1.Node
	for zone, rest := range map[string]string{
		"plain":     "pool: etcd}}",
		"elsewhere": "pool: web}}",
		"cordoned":  "pool: etcd}}, spec: {unschedulable: true}",
		"tainted":   "pool: etcd}}, spec: {taints: [{key: gpu, effect: NoSchedule}]}",
		"tolerated": "pool: etcd}}, spec: {taints: [{key: ours, effect: NoSchedule}]}",
	} {
		nodes = append(nodes, parse[corev1.Node](t, "metadata: {labels: {topology.kubernetes.io/zone: "+zone+", "+rest))
	}
	s := snapshotOf(t, "podTemplate: {spec: {nodeSelector: {pool: etcd}, tolerations: [{key: ours, operator: Exists}]}}")
	if got := fmt.Sprint(usable(nodes, &s.Document.Spec.PodTemplate).zones()); got != "[plain tolerated]" {
		t.Errorf("the zones are %s", got)
	}
}
