package platform

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// annotationRestartedAt is, on the ledger, the last spec.restartedAt that a member has been restarted for.
const annotationRestartedAt = "quorate.dev/restarted-at"

// Align implements coordinate.Platform. It makes whatever object is missing. Only what the next step
// depends on can fail it: the rest become blockers, so that a refused Service blocks no repair.
func (p *Platform) Align(ctx context.Context, seen coordinate.Survey, next plan.Step) ([]plan.Blocker, error) {
	if seen.Spec.Paused || seen.Observation.Hold() != nil {
		p.routes.since = nil
		return nil, nil //nolint:nilerr // The planner tells of the hold.
	}
	p.last.blockers = nil
	err := p.alignObjects(ctx, seen, next)
	return p.last.blockers, err
}

func (p *Platform) alignObjects(ctx context.Context, seen coordinate.Survey, next plan.Step) error {
	s := p.last
	if err := p.alignLedger(ctx); err != nil {
		return err
	}
	s.note(p.alignAuthority(ctx))
	s.note(p.alignNetworkPolicy(ctx))
	serviceIPs := map[string][]string{}
	clients, err := p.alignService(ctx, s.Client(), "", s.ShapeClientService, serviceIPs)
	s.note(err)
	if s.authority != nil {
		s.note(p.alignUsers(ctx))
		s.note(p.alignDeliveries(ctx))
	}
	p.alignHomes(ctx, seen, next, clients, serviceIPs)

	change, _ := next.(plan.ChangeMembership)
	promoting := change.Order.Change == member.Promote
	if err := p.alignBudget(ctx, seen, promoting); promoting && err != nil {
		return err
	} else if err != nil {
		s.note(err)
	}
	if err := p.recordFindings(ctx, seen, serviceIPs); err != nil {
		return err
	}
	return cmp.Or(p.alignEndpoints(ctx, slices.Sorted(maps.Keys(serviceIPs)), next, time.Now()), checkClientsCanMove(seen, next))
}

func (p *Platform) alignLedger(ctx context.Context) error {
	s := p.last
	_, err := ensure(ctx, p, wanted[*corev1.ConfigMap]{name: s.Ledger(), data: true, shape: func(stored *corev1.ConfigMap) error {
		// Until a member has been restarted for it, a restart can be called off.
		begun := slices.ContainsFunc(s.homes, func(h *home) bool { return h.pod != nil && h.pod.Annotations[manifest.AnnotationDigest] == s.digest })
		if at := s.Document.Spec.RestartedAt; at != "" && begun {
			manifest.Annotate(stored, annotationRestartedAt, at)
		}
		if isNew(stored) {
			return s.ledger.Encode(stored)
		}
		return nil
	}})
	return err
}

// alignService returns the Service as it is even if it could not be changed, and adds its addresses to ips.
func (p *Platform) alignService(ctx context.Context, name string, of member.Name, shape func(*corev1.Service), ips map[string][]string) (*corev1.Service, error) {
	former := p.last.ledger.ServiceIPs[name]
	want := wanted[*corev1.Service]{name: name, member: of, shape: func(service *corev1.Service) error {
		if isNew(service) && len(former) > 0 {
			service.Spec.ClusterIP, service.Spec.ClusterIPs = former[0], former
		}
		shape(service)
		return nil
	}}
	service, err := ensure(ctx, p, want)
	if apierrors.IsInvalid(err) && len(former) > 0 { // Another Service may have taken the address.
		former = nil
		service, err = ensure(ctx, p, want)
	}
	if err != nil {
		service, _ = findOwn[corev1.Service](ctx, p.Cache, p.names, name)
		return service, err
	}
	ips[name] = service.Spec.ClusterIPs
	return service, nil
}

func (p *Platform) alignNetworkPolicy(ctx context.Context) error {
	s := p.last
	if s.Document.Spec.NetworkPolicy.Enabled {
		_, err := ensure(ctx, p, wanted[*networkingv1.NetworkPolicy]{name: s.Policy(), shape: func(policy *networkingv1.NetworkPolicy) error {
			s.ShapeNetworkPolicy(policy)
			return nil
		}})
		return err
	}
	policy, err := findOwn[networkingv1.NetworkPolicy](ctx, p.Cache, p.names, s.Policy())
	if policy == nil {
		return err
	}
	if err := p.confirm(ctx); err != nil {
		return err
	}
	return p.remove(ctx, policy)
}

// alignBudget counts a learner from just before its promotion. With no leader the member list may be
// stale, so a budget that exists is left as it is.
func (p *Platform) alignBudget(ctx context.Context, seen coordinate.Survey, promoting bool) error {
	view := plan.NewView(seen.Observation)
	voters := len(view.Tally)
	if len(view.Old) > 0 { // The budget selects no member of a cluster that is being adopted.
		voters = len(slices.DeleteFunc(slices.Clone(view.Seats), func(seat plan.Seat) bool { return !seat.Voter() }))
	}
	if promoting {
		voters++
	}
	_, err := ensure(ctx, p, wanted[*policyv1.PodDisruptionBudget]{name: p.names.Policy(), shape: func(budget *policyv1.PodDisruptionBudget) error {
		if view.Leader != nil || len(view.Old) > 0 {
			p.last.ShapeBudget(budget, voters, view.Shed())
		} else if isNew(budget) {
			p.last.ShapeBudget(budget, max(voters, len(view.Seats), seen.Spec.Replicas), 0)
		}
		return nil
	}})
	return err
}

// checkClientsCanMove holds a member back until the client Service has another to send its clients to.
func checkClientsCanMove(seen coordinate.Survey, next plan.Step) error {
	drain, draining := next.(plan.Drain)
	others := slices.DeleteFunc(slices.Clone(seen.Observation.Homes), func(h plan.Home) bool {
		return h.Name == drain.Name || h.State() != member.Serving
	})
	if draining && len(others) > 0 && !slices.ContainsFunc(others, func(h plan.Home) bool { return h.Ready }) {
		return agentapi.Refuse("the client Service lists no other member yet")
	}
	return nil
}
