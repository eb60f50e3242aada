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
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/ledger"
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

// A move takes a member out of the fullest zone, for one that has room and Had at least two fewer.
type move struct {
	Member member.Name
	To     member.Zone
	Had    int
}

// nextMove evens out a cluster whose spec lists no zones. There a new member goes wherever it fits, as when
// its zone is down or has no spare node. The scheduler may do so again, so a move is tried only once.
func nextMove(homes []plan.Home, nodes nodesByZone, shareNodes bool, tried map[member.Zone]int) (next move, even bool) {
	count, taken := map[member.Zone]int{}, map[string]bool{}
	for _, h := range homes {
		count[h.Zone]++
		taken[h.Node] = !shareNodes
	}
	var mover plan.Home
	for _, h := range homes {
		if mover.Name == "" || count[h.Zone] > count[mover.Zone] || count[h.Zone] == count[mover.Zone] && !h.Report.Leads() {
			mover = h
		}
	}
	even = true
	for _, zone := range nodes.zones() {
		if count[zone]+2 > count[mover.Zone] {
			continue
		}
		even = false
		had, wasTried := tried[zone]
		hasRoom := slices.ContainsFunc(nodes[zone], func(node string) bool { return !taken[node] })
		if hasRoom && (!wasTried || had < count[zone]) && (next.Member == "" || count[zone] < next.Had) {
			next = move{Member: mover.Name, To: zone, Had: count[zone]}
		}
	}
	return next, even
}

// alignSpread marks the next member to move, once the cluster is otherwise at rest.
func (p *Platform) alignSpread(ctx context.Context, seen coordinate.Survey) error {
	s := p.last
	if s.ledger.Moving != "" && !s.moving {
		return p.editConfirmed(ctx, func(l *ledger.Ledger) { l.Moving = "" })
	}
	sharesZone := func(h *home) bool {
		return slices.ContainsFunc(s.homes, func(other *home) bool { return other != h && other.zone() == h.zone() })
	}
	if seen.Spec.Pinned || s.notice != nil || len(s.ledger.MovesTried) == 0 && !slices.ContainsFunc(s.homes, sharesZone) {
		return nil //nolint:nilerr // A notice is reported by itself.
	}
	if plan.Next(seen.Spec, seen.Observation).Reason != plan.ReasonSettled {
		return nil
	}
	nodes, err := p.usableNodes(ctx)
	if err != nil {
		return err
	}
	switch next, even := nextMove(seen.Observation.Homes, nodes, s.Document.Spec.ShareNodes, s.ledger.MovesTried); {
	case even && len(s.ledger.MovesTried) > 0:
		return p.editConfirmed(ctx, func(l *ledger.Ledger) { l.MovesTried = nil })
	case next.Member != "":
		s.note(wait(plan.ReasonRetiring, "moving %s, since the zone %s has room and too few members", next.Member, next.To))
		return p.editConfirmed(ctx, func(l *ledger.Ledger) { l.StartMove(next.Member, next.To, next.Had) })
	}
	return nil
}

// describeMove has the planner replace the member that is to move. A successor that finds no place calls
// the move off, because making room for it would cost a spare vote that nobody asked to spend.
func (s *snapshot) describeMove(homes []plan.Home) {
	i := slices.IndexFunc(homes, func(h plan.Home) bool { return h.Name == s.ledger.Moving })
	s.moving = i >= 0 && !slices.ContainsFunc(homes, func(h plan.Home) bool { return h.Problem.Kind != plan.NoProblem })
	if s.moving && homes[i].Misfit == "" {
		homes[i].Misfit = "its zone has more voters than its share"
	}
}
