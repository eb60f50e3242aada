package observe

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	handshakesPerSecond = 200
	handshakeBurst      = 50
	refreshesAtOnce     = 64
)

// limits are shared by all followers. A restart of the observer meets every agent at once, and so does the end of a stall
// or of an outage. Unpaced, the handshakes would time out behind each other and be tried again, for good in a large fleet.
type limits struct {
	handshakes *rate.Limiter
	refreshes  *semaphore.Weighted
}

// Sighting is the latest that is known of one member.
type Sighting struct {
	// Report is nil while the agent does not answer. It is shared, and must not be changed.
	Report *member.Report
	// At is when the agent last answered. It is zero if it never has.
	At time.Time
}

// Observer keeps the latest report of every member of many clusters, which are told apart by a Key.
// Each agent has a long poll of its own, so none delays another. It answers at each change and once each
// period, and Run sees to it that it does.
type Observer[Key comparable] struct {
	period  time.Duration
	changed func(Key)
	limits  limits

	mu       sync.Mutex
	clusters map[Key]map[member.Name]*follower
	lastPass time.Time
}

// NewObserver returns an observer that calls changed, which must not block, whenever a cluster has news
// that a coordinator acts on.
func NewObserver[Key comparable](period time.Duration, changed func(Key)) *Observer[Key] {
	return &Observer[Key]{
		period: period, changed: changed,
		limits:   limits{rate.NewLimiter(handshakesPerSecond, handshakeBurst), semaphore.NewWeighted(refreshesAtOnce)},
		clusters: map[Key]map[member.Name]*follower{}, lastPass: time.Now(),
	}
}

// Track says which agents a cluster has now. With none, the cluster is forgotten.
func (o *Observer[Key]) Track(key Key, agents map[member.Name]agentapi.Agent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := o.clusters[key]
	followers := make(map[member.Name]*follower, len(agents))
	for name, agent := range agents {
		old := before[name]
		if old != nil && old.agent == agent {
			followers[name] = old
			continue
		}
		f := &follower{name: name, agent: agent, period: o.period, limits: o.limits, changed: func() { o.changed(key) }}
		// New credentials for the same agent are no reason to call it unreachable.
		if old != nil && old.agent.Address() == agent.Address() {
			f.sighting, f.asked = old.latest()
		}
		f.start()
		followers[name] = f
	}
	for name, old := range before {
		if followers[name] != old {
			old.stop()
		}
	}
	if o.clusters[key] = followers; len(followers) == 0 {
		delete(o.clusters, key)
	}
}

// Sightings answers from memory. Tried is false until each of the cluster's agents has been asked once.
func (o *Observer[Key]) Sightings(key Key) (sightings map[member.Name]Sighting, tried bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	sightings, tried = map[member.Name]Sighting{}, true
	for name, f := range o.clusters[key] {
		sighting, asked := f.latest()
		sightings[name], tried = sighting, tried && asked
	}
	return sightings, tried
}

// Coverage counts the tracked members, and those whose agent answered when it was last asked.
func (o *Observer[Key]) Coverage() (tracked, reached int) {
	for _, f := range o.followers() {
		tracked++
		if sighting, _ := f.latest(); sighting.Report != nil {
			reached++
		}
	}
	return tracked, reached
}

// LastPass is when the latest collection pass began, whatever came of it.
func (o *Observer[Key]) LastPass() time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lastPass
}

func (o *Observer[Key]) followers() []*follower {
	o.mu.Lock()
	defer o.mu.Unlock()
	var all []*follower
	for _, followers := range o.clusters {
		for _, f := range followers {
			all = append(all, f)
		}
	}
	return all
}

// Run collects until ctx ends, and then stops following every agent.
func (o *Observer[Key]) Run(ctx context.Context) {
	ticker := time.NewTicker(o.period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			o.pass(ctx)
		case <-ctx.Done():
			for _, f := range o.followers() {
				f.stop()
			}
			return
		}
	}
}

// pass waits for no answer.
func (o *Observer[Key]) pass(ctx context.Context) {
	o.mu.Lock()
	o.lastPass = time.Now()
	o.mu.Unlock()
	for _, f := range o.followers() {
		f.expect(ctx)
	}
}

func sleep(ctx context.Context, d time.Duration) (finished bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
