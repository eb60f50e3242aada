package platform

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"quorate.dev/quorate/internal/core/member"
)

// misroute is a member that a Service lacks or, if address is set, that it lists where the member does not serve.
type misroute struct {
	service string
	member  member.Name
	address string
}

func (m misroute) String() string {
	if m.address == "" {
		return fmt.Sprintf("the Service %s lacks the address of %s", m.service, m.member)
	}
	return fmt.Sprintf("the Service %s still lists %s at %s", m.service, m.member, m.address)
}

// misroutes compares the named Services with the pods. With no slice at all, there is nothing to go by.
func (s *snapshot) misroutes(services []string, found []discoveryv1.EndpointSlice) (wrong []misroute) {
	if len(found) == 0 {
		return nil
	}
	for _, service := range services {
		pods, listed := s.podsBehind(service), map[member.Name]bool{}
		for _, endpoint := range inUse(service, found) {
			name, own := s.MemberOfPod(endpoint.TargetRef.Name)
			if pod := pods[name]; pod != nil && slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: endpoint.Addresses[0]}) {
				listed[name] = true
			} else if own {
				wrong = append(wrong, misroute{service, name, endpoint.Addresses[0]})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(pods)) {
			if !listed[name] {
				wrong = append(wrong, misroute{service: service, member: name})
			}
		}
	}
	return wrong
}

// podsBehind returns the pods that a Service should send connections to.
func (s *snapshot) podsBehind(service string) map[member.Name]*corev1.Pod {
	pods := map[member.Name]*corev1.Pod{}
	for _, h := range s.homes {
		runs := h.pod != nil && h.pod.Status.PodIP != "" && !finished(h.pod) && !terminating(h.pod)
		if runs && (service == string(h.Name) || service == s.Client() && (ready(h.pod) || s.Document.Spec.SelfHosted)) {
			pods[h.Name] = h.pod
		}
	}
	return pods
}

// inUse returns the pods' endpoints that a Service sends connections to, but for those that are known to be ending.
func inUse(service string, found []discoveryv1.EndpointSlice) (endpoints []discoveryv1.Endpoint) {
	for _, slice := range found {
		if slice.Labels[discoveryv1.LabelServiceName] == service {
			endpoints = append(endpoints, slice.Endpoints...)
		}
	}
	return slices.DeleteFunc(endpoints, func(e discoveryv1.Endpoint) bool {
		ready, ending := e.Conditions.Ready, e.Conditions.Terminating
		return e.TargetRef == nil || ready != nil && !*ready || ending != nil && *ending
	})
}
