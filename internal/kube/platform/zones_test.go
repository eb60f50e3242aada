package platform

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// homesOn has a member on each node, whose name starts with its zone. The last one leads.
func homesOn(nodes string) (homes []plan.Home) {
	for _, node := range strings.Fields(nodes) {
		homes = append(homes, plan.Home{Name: member.Name("on-" + node), Node: node, Zone: member.Zone(node[:1])})
	}
	homes[len(homes)-1].Report = &member.Report{Raft: member.Raft{ID: 1, Leader: 1}}
	return homes
}

func TestNextMove(t *testing.T) {
	threeZones := nodesByZone{"a": {"a1", "a2"}, "b": {"b1"}, "c": {"c1", "c2"}}
	for name, test := range map[string]struct {
		homes string
		nodes nodesByZone
		tried map[member.Zone]int
		want  move
		even  bool
	}{
		"even":                        {homes: "a1 b1 c1", nodes: threeZones, even: true},
		"a follower moves":            {homes: "c1 a1 a2", nodes: threeZones, want: move{"on-a1", "b", 0}},
		"two zones":                   {homes: "c1 a1 a2", nodes: nodesByZone{"a": {"a1", "a2"}, "c": {"c1", "c2"}}, even: true},
		"no zones":                    {homes: "a1 a2 a3", even: true},
		"no free node":                {homes: "b1 a1 a2 a3 a4", nodes: nodesByZone{"b": {"b1"}}},
		"the emptiest zone first":     {homes: "b2 a1 a2 a3 a4", nodes: threeZones, want: move{"on-a3", "c", 0}},
		"a move that failed":          {homes: "c1 a1 a2", nodes: threeZones, tried: map[member.Zone]int{"b": 0}},
		"again after one that worked": {homes: "b1 c1 a1 a2 a3", nodes: threeZones, tried: map[member.Zone]int{"c": 0}, want: move{"on-a2", "c", 1}},
	} {
		if got, even := nextMove(homesOn(test.homes), test.nodes, false, test.tried); got != test.want || even != test.even {
			t.Errorf("%s: %+v, even: %t; want %+v, %t", name, got, even, test.want, test.even)
		}
	}
}

func TestAMoveIsCalledOffIfItsSuccessorHasNoPlace(t *testing.T) {
	for kind, goesOn := range map[plan.ProblemKind]bool{plan.NoProblem: true, plan.Crowded: false, plan.Unplaceable: false} {
		s, homes := snapshotOf(t, ""), homesOn("a1 a2 c1 b1")
		s.ledger.StartMove("on-a1", "b", 0)
		homes[3].Problem.Kind = kind
		if s.describeMove(homes); s.moving != goesOn || (homes[0].Misfit != "") != goesOn {
			t.Errorf("with the problem %d, the move goes on: %t, as %q", kind, s.moving, homes[0].Misfit)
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
