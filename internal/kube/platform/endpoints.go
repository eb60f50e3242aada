package platform

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	// stalledProdPause is the time between changes to a Service that earlier ones have not brought up to date.
	stalledProdPause = time.Minute
	// endpointsLimit bounds a read that every step waits for.
	endpointsLimit = 5 * time.Second
)

// routes is what is known of the Services' endpoints. They are read only after a pod has changed, since a fleet can
// afford neither to cache them nor to poll them.
type routes struct {
	// agreed identifies the pods and Services with which they last agreed.
	agreed string
	// since has the time at which each misroute was first seen. It is nil unless another look is needed.
	since map[misroute]time.Time
}

// DoubtsEndpoints reports whether the Services may have yet to catch up with the pods. No event tells when they have.
func (p *Platform) DoubtsEndpoints() bool { return p.routes.since != nil }

// alignEndpoints makes up for Kubernetes' EndpointSlice controller. After outages of the API server that waits up to
// 1,000 s between tries, and in the end gives up, but any change to a Service has it try at once.
func (p *Platform) alignEndpoints(ctx context.Context, services []string, next plan.Step, now time.Time) (refusal error) {
	leaver := healthyLeaver(next)
	misroutes, err := p.findMisroutes(ctx, services, now)
	if err != nil && leaver != "" { // Otherwise the next look will do, and a busy API server unsettles no cluster.
		return err
	}
	for _, m := range misroutes {
		// Each further restart would take one more member from its peers or its clients.
		holds := leaver != "" && m.member != leaver
		lasted, every := now.Sub(p.routes.since[m]), patience
		if lasted < patience {
			if holds {
				refusal = agentapi.Refuse("%s", m)
			}
			continue
		}
		blocker := wait(ReasonServiceOutOfDate, "%s, so Kubernetes has been asked to update it", m)
		if lasted >= controllerPatience {
			every, blocker = stalledProdPause, stall(ReasonServiceOutOfDate, "%s, and Kubernetes does not update it. "+
				"No other healthy member is restarted meanwhile; see `kubectl describe service %s`, and the log of kube-controller-manager", m, m.service)
		}
		blocker.Holds, blocker.Explains = holds, m.service != p.names.Client() // Members reach each other through their own Services.
		p.last.note(blocker)
		p.last.note(p.prod(ctx, m, now.Truncate(every)))
	}
	return refusal
}

// healthyLeaver names the member that a step takes out of service, unless that is out already.
func healthyLeaver(next plan.Step) member.Name {
	switch step := next.(type) {
	case plan.Drain:
		return step.Name
	case plan.Restart:
		if step.Healthy {
			return step.Name
		}
	}
	return ""
}

func (p *Platform) findMisroutes(ctx context.Context, services []string, now time.Time) ([]misroute, error) {
	state := fmt.Sprint(services)
	for _, h := range p.last.homes {
		if h.pod != nil {
			state += " " + h.pod.ResourceVersion
		}
	}
	if state == p.routes.agreed {
		return nil, nil
	}
	found, err := p.readEndpoints(ctx)
	misroutes, before := p.last.misroutes(services, found), p.routes.since
	if err == nil && len(misroutes) == 0 {
		p.routes = routes{agreed: state}
		return nil, nil
	}
	p.routes = routes{since: map[misroute]time.Time{}}
	for _, m := range misroutes {
		p.routes.since[m] = cmp.Or(before[m], now)
	}
	return misroutes, err
}

// readEndpoints finds none if the operator has only the rights that an earlier chart gave it.
func (p *Platform) readEndpoints(ctx context.Context) ([]discoveryv1.EndpointSlice, error) {
	ctx, cancel := context.WithTimeout(ctx, endpointsLimit)
	defer cancel()
	var found discoveryv1.EndpointSliceList
	// A slice has the labels of its Service.
	if err := ignoreForbidden(p.Live.List(ctx, &found, client.InNamespace(p.names.Namespace), client.MatchingLabels(p.names.Selector()))); err != nil {
		return nil, fmt.Errorf("list the Services' endpoints: %w", err)
	}
	return found.Items, nil
}

func (p *Platform) prod(ctx context.Context, m misroute, at time.Time) error {
	want := wanted[*corev1.Service]{name: m.service, shape: func(service *corev1.Service) error {
		if isNew(service) {
			return agentapi.Refuse("the Service %s has just gone", m.service)
		}
		// A Service with two faults of different ages must not be written back and forth.
		manifest.Annotate(service, annotationRetried, max(service.Annotations[annotationRetried], at.UTC().Format(time.RFC3339)))
		return nil
	}}
	if m.service != p.names.Client() {
		want.member = m.member
	}
	_, err := ensure(ctx, p, want)
	return err
}
