package operator

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/internal/core/fleet"
	"quorate.dev/quorate/internal/core/plan"
)

// chores shares one fleet among the passes of all clusters.
type chores struct {
	mu    sync.Mutex
	fleet *fleet.Fleet[clusterKey]
}

// plan decides for a cluster within the operator's limits, and wakes those that have waited for it.
func (o *operator) plan(key clusterKey, want plan.Spec, seen plan.Observation) plan.Decision {
	blind := !o.surveyed.Load()
	o.chores.mu.Lock()
	decision, next := o.chores.fleet.Decide(key, want, seen, blind, time.Now())
	o.chores.mu.Unlock()
	for _, waiting := range next {
		o.wake(waiting)
	}
	return decision
}

func (o *operator) dropChores(key clusterKey) {
	o.chores.mu.Lock()
	next := o.chores.fleet.Forget(key, time.Now())
	o.chores.mu.Unlock()
	for _, waiting := range next {
		o.wake(waiting)
	}
}

func (o *operator) countChores() (rolling, failed, waiting int) {
	o.chores.mu.Lock()
	defer o.chores.mu.Unlock()
	return o.chores.fleet.Counts()
}

// surveyLimit keeps a cluster that cannot be looked at from holding up all others.
const surveyLimit = 2 * time.Minute

// takeOver lets chores begin once every cluster has had a pass in this term, since another replica may have left some
// under way.
func (o *operator) takeOver(term context.Context) {
	o.surveyed.Store(false)
	o.chores.mu.Lock()
	o.chores.fleet = fleet.New[clusterKey](o.options.Limits)
	o.chores.mu.Unlock()
	began := time.Now()
	o.wakeAll()
	_ = wait.PollUntilContextTimeout(term, 200*time.Millisecond, surveyLimit, false, func(context.Context) (bool, error) {
		return o.checkWarm() == nil && !slices.ContainsFunc(o.allStewards(), func(s *steward) bool {
			return s.status.Load() != nil && s.ledAt.Load() < began.UnixNano()
		}), nil
	})
	if term.Err() == nil {
		o.surveyed.Store(true)
		o.wakeAll()
	}
}
