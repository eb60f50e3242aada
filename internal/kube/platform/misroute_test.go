package platform

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAServiceIsComparedWithItsPods(t *testing.T) {
	const (
		right   = "{addresses: [10.0.0.1], targetRef: {name: main-0-0}}"
		old     = "{addresses: [10.0.0.9], targetRef: {name: main-0-0}}"
		unready = "{addresses: [10.0.0.1], targetRef: {name: main-0-0}, conditions: {ready: false}}"
		ending  = "{addresses: [10.0.0.1], targetRef: {name: main-0-0}, conditions: {ready: true, terminating: true}}"
	)
	turnUnready := func(h *home) { h.pod.Status.Conditions = nil }
	end := func(h *home) { h.pod.DeletionTimestamp = &metav1.Time{} }
	for name, test := range map[string]struct {
		spec, own, clients, want string
		change                   func(*home)
	}{
		"both are right":           {own: right, clients: right},
		"the other family":         {own: "{addresses: ['fd00::1'], targetRef: {name: main-0-0}}", clients: right},
		"no address":               {clients: right, want: "the Service main-0 lacks the address of main-0"},
		"an old address":           {own: right + "," + old, clients: right, want: "the Service main-0 still lists main-0 at 10.0.0.9"},
		"ready, and left out":      {own: right, clients: unready, want: "the Service main-client lacks the address of main-0"},
		"unready, and left out":    {own: right, clients: unready, change: turnUnready},
		"unready, and listed":      {own: right, clients: right, change: turnUnready, want: "the Service main-client still lists main-0 at 10.0.0.1"},
		"unready, and self-hosted": {spec: "selfHosted: true", own: right, clients: right, change: turnUnready},
		"ending, and marked so":    {own: ending, clients: ending, change: end},
		"ending, and not marked":   {own: right, change: end, want: "the Service main-0 still lists main-0 at 10.0.0.1"},
		"no pod":                   {change: func(h *home) { h.pod = nil }},
		"a pod with no address":    {change: func(h *home) { h.pod.Status = corev1.PodStatus{} }},
		"a member that has left":   {own: right, clients: right + ", {addresses: [10.0.0.7], targetRef: {name: main-7-0}}", want: "the Service main-client still lists main-7 at 10.0.0.7"},
		"strangers":                {own: right, clients: right + ", {addresses: [10.0.0.7], targetRef: {name: main-0}}, {addresses: [10.0.0.8]}"},
	} {
		t.Run(name, func(t *testing.T) {
			s, h := snapshotOf(t, test.spec), runningHome(t, test.spec)
			h.pod.Status.PodIP, h.pod.Status.PodIPs = "10.0.0.1", []corev1.PodIP{{IP: "10.0.0.1"}, {IP: "fd00::1"}}
			Trim(h.pod)
			if s.homes = []*home{h}; test.change != nil {
				test.change(h)
			}
			slice := func(service, endpoints string) discoveryv1.EndpointSlice {
				return parse[discoveryv1.EndpointSlice](t, fmt.Sprintf("metadata: {labels: {%s: %s}}, endpoints: [%s]", discoveryv1.LabelServiceName, service, endpoints))
			}
			got := s.misroutes([]string{"main-0", "main-client"}, []discoveryv1.EndpointSlice{slice("main-0", test.own), slice("main-client", test.clients)})
			if fmt.Sprint(got) != "["+test.want+"]" {
				t.Errorf("got %v, want [%s]", got, test.want)
			}
		})
	}
}
