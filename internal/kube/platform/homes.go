package platform

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// alignHomes makes every Service before any StatefulSet, so that no failed lookup of a peer is cached.
func (p *Platform) alignHomes(ctx context.Context, seen coordinate.Survey, next plan.Step, clients *corev1.Service, serviceIPs map[string][]string) {
	s := p.last
	view := plan.NewView(seen.Observation)
	var addressed []*home
	for _, h := range s.homes {
		if beingDiscarded(h, view, next) {
			continue
		}
		_, err := p.alignService(ctx, string(h.Name), h.Name, func(service *corev1.Service) { manifest.ShapeMemberService(service, h.Name) }, serviceIPs)
		if s.note(err); err == nil {
			addressed = append(addressed, h)
		}
	}
	for _, h := range addressed {
		err := p.alignCertificates(ctx, h, clients)
		if err == nil {
			err = p.alignClaim(ctx, h)
		}
		// Parking needs neither.
		if s.note(err); err == nil || h.set != nil {
			s.note(p.alignStatefulSet(ctx, h))
		}
	}
	for i, h := range s.homes {
		s.note(p.alignTrial(ctx, h))
		// A shutdown is meant only for a pod that is ending.
		if seen.Observation.Homes[i].Report != nil && seen.Observation.Homes[i].State() == member.Stopped && !h.Parked && !h.Retiring && !terminating(h.pod) {
			s.note(coordinate.Post(ctx, seen, coordinate.To(h.Name, agentapi.Wake, member.WakeOrder{Fence: seen.Fence()})))
		}
	}
}

func beingDiscarded(h *home, view plan.View, next plan.Step) bool {
	left := view.Leader != nil && !slices.ContainsFunc(view.Seats, func(seat plan.Seat) bool { return seat.Name == h.Name && seat.Member() })
	return h.Retiring && (left || next == plan.Discard{Name: h.Name})
}

func (p *Platform) alignCertificates(ctx context.Context, h *home, clients *corev1.Service) error {
	s := p.last
	if s.authority == nil || clients == nil {
		return wait(ReasonRetrying, "the certificates of %s need the CAs and the client Service", h.Name)
	}
	reissued := false
	secret, err := ensure(ctx, p, wanted[*corev1.Secret]{name: manifest.CertificatesName(h.Name), member: h.Name, shape: func(secret *corev1.Secret) error {
		before := secret.Annotations[manifest.AnnotationIssued]
		err := s.ShapeCertificates(secret, h.Name, s.authority, clients, time.Now())
		reissued = before != secret.Annotations[manifest.AnnotationIssued]
		return err
	}})
	if err != nil || !reissued || h.pod == nil {
		return err
	}
	// A change to its pod makes the kubelet refresh the volume now, and not in a minute or two.
	return p.annotatePod(ctx, h.pod, map[string]string{manifest.AnnotationIssued: secret.Annotations[manifest.AnnotationIssued]})
}

func (p *Platform) alignClaim(ctx context.Context, h *home) error {
	s := p.last
	if h.claim == nil && h.Retiring {
		return nil
	}
	claim, err := ensure(ctx, p, wanted[*corev1.PersistentVolumeClaim]{name: string(h.Name), member: h.Name, data: true, shape: func(claim *corev1.PersistentVolumeClaim) error {
		if isNew(claim) {
			s.ShapeClaim(claim, s.claimSize)
		} else if requested(claim).Cmp(s.claimSize) < 0 && s.canExpand(claim) && !h.Retiring && s.misfit(h) == "" {
			claim.Spec.Resources.Requests[corev1.ResourceStorage] = s.claimSize
		}
		return nil
	}})
	// The report was read before a claim that is made only now, and says nothing about it.
	if err == nil && h.Claim == "" {
		h.claim = claim
	}
	return err
}

// alignStatefulSet never gives a member a new template: that waits for its turn. It does take back one
// that the member was given and did not take up before the spec was reverted.
func (p *Platform) alignStatefulSet(ctx context.Context, h *home) error {
	s := p.last
	_, err := ensure(ctx, p, wanted[*appsv1.StatefulSet]{name: string(h.Name), member: h.Name, shape: func(set *appsv1.StatefulSet) error {
		set.Spec.Replicas = new(int32(1))
		if h.Parked {
			set.Spec.Replicas = new(int32(0))
		}
		if h.admitted {
			manifest.Annotate(set, annotationRetried, time.Now().Truncate(warningsLast).UTC().Format(time.RFC3339))
		}
		podIsCurrent := h.pod != nil && h.pod.Annotations[manifest.AnnotationDigest] == s.digest
		if isNew(set) || podIsCurrent && set.Spec.Template.Annotations[manifest.AnnotationDigest] != s.digest {
			return s.ShapeStatefulSet(set, h.Name, h.zone())
		}
		// The stamps must follow what an autoscaler wrote, and what the pod already has.
		resources := s.Resources(set)
		podHasThem := h.pod != nil && h.pod.Annotations[manifest.AnnotationResources] == manifest.ResourcesStamp(resources)
		if podHasThem || s.HasSpecResources(set) {
			s.SetResources(set, resources)
		}
		return nil
	}})
	return err
}
