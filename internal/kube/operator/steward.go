package operator

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/kube/platform"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// errWarming holds back a cluster's first pass, which would report members that have not yet been asked
// as unreachable. The observer wakes the cluster when they have been.
var errWarming = errors.New("the members have not been asked yet")

// agentDialer has the kernel check each connection every second. That finds a machine that has lost
// power, which closes nothing, at no cost to this process.
var agentDialer = net.Dialer{
	Timeout:         time.Second,
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: time.Second, Interval: time.Second, Count: 1},
}

// steward is what the operator remembers of one cluster. None of it is needed for safety.
// Only the cluster's reconcile uses it, except for status and ledAt.
type steward struct {
	key      clusterKey
	platform *platform.Platform
	// coordinator is nil while this replica stands by.
	coordinator *coordinate.Coordinator
	warm        bool
	pace        pace
	journal     journal

	// plan is the operator's, for this cluster, and ledAt when its last pass as the leader began, in Unix nanoseconds.
	plan  func(plan.Spec, plan.Observation) plan.Decision
	ledAt atomic.Int64
	// status is the latest that this replica worked out, stored or not.
	status atomic.Pointer[v1alpha1.EtcdClusterStatus]
}

func (o *operator) steward(key clusterKey) *steward {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s := o.stewards[key]; s != nil {
		return s
	}
	s := &steward{key: key, plan: func(want plan.Spec, seen plan.Observation) plan.Decision { return o.plan(key, want, seen) }}
	s.pace.phase = rand.N(restPeriod)
	s.platform = platform.New(manifest.NamesOf(key.Namespace, key.Name), platform.Options{
		Live: o.live, Cache: o.cache, Settings: o.options.Settings, Dial: agentDialer.DialContext,
		Address: func(_ context.Context, pod *corev1.Pod) string {
			return member.Address{Host: pod.Status.PodIP, Port: member.DefaultPort}.Agent()
		},
		Recall: func(agents map[member.Name]agentapi.Agent) (map[member.Name]*member.Report, error) {
			o.observer.Track(key, agents)
			sightings, tried := o.observer.Sightings(key)
			if s.warm = s.warm || tried; !s.warm {
				return nil, errWarming
			}
			reports := make(map[member.Name]*member.Report, len(sightings))
			for name, sighting := range sightings {
				reports[name] = sighting.Report
			}
			return reports, nil
		},
	})
	o.stewards[key] = s
	return s
}

func (o *operator) allStewards() []*steward {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.stewards))
}

func (o *operator) forget(s *steward) {
	s.platform.Close()
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.stewards, s.key)
}
