package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Result is what became of the traffic. Durations are in nanoseconds in JSON.
type Result struct {
	Requests int `json:"requests"`
	Failed   int `json:"failed"`
	// Large counts the requests that had the value size that was asked for.
	Large int `json:"large,omitempty"`
	// Errors counts the failed requests by message.
	Errors   map[string]int `json:"errors,omitempty"`
	Median   time.Duration  `json:"median"`
	Slowest  time.Duration  `json:"slowest"`
	Duration time.Duration  `json:"duration"`
	// LostWrites counts acknowledged writes that the store does not account for.
	LostWrites int `json:"lostWrites"`
	// LostEvents counts acknowledged writes that the watch missed, repeated or reordered.
	LostEvents   int  `json:"lostEvents"`
	LeaseExpired bool `json:"leaseExpired"`

	Samples []Sample `json:"-"`
}

// Intact reports whether nothing was lost. Requests may still have failed.
func (r Result) Intact() bool { return r.LostWrites == 0 && r.LostEvents == 0 && !r.LeaseExpired }

// Clean reports whether there was traffic, and none of it failed or was lost.
func (r Result) Clean() bool { return r.Requests > 0 && r.Failed == 0 && r.Intact() }

func (r Result) String() string {
	text := fmt.Sprintf("%d requests, %d failed, slowest %s, %d writes lost, %d watch events lost, lease expired: %t",
		r.Requests, r.Failed, r.Slowest.Round(time.Millisecond), r.LostWrites, r.LostEvents, r.LeaseExpired)
	if len(r.Errors) > 0 {
		text += fmt.Sprintf(", errors: %v", r.Errors)
	}
	return text
}

func (r *Run) check(ctx context.Context) (Result, error) {
	result := r.tally()
	stored, err := r.client.Get(ctx, r.prefix, clientv3.WithPrefix())
	if err != nil {
		return result, fmt.Errorf("read back the probe keys: %w", err)
	}
	result.LeaseExpired = true
	var newest int64
	values, versions := map[string]int{}, map[string]int{}
	for _, kv := range stored.Kvs {
		if kv.Lease != 0 {
			result.LeaseExpired = false
			continue
		}
		values[string(kv.Key)] = countIn(kv.Value)
		versions[string(kv.Key)] = int(kv.Version)
		newest = max(newest, kv.ModRevision)
	}
	r.watcher.await(ctx, newest)
	r.watcher.mu.Lock()
	defer r.watcher.mu.Unlock()
	result.LostEvents = r.watcher.disorder
	for _, w := range r.writers {
		last := 0
		for revision, value := range w.acknowledged {
			last = max(last, value)
			if r.watcher.events[revision] != (event{key: w.key, value: value}) {
				result.LostEvents++
			}
		}
		// A key's version counts its writes. A failed one may have been applied, and even late.
		lost := len(w.acknowledged) - versions[w.key]
		if len(w.errors) == 0 && values[w.key] != last {
			lost = max(lost, 1)
		}
		result.LostWrites += max(0, lost)
	}
	return result, nil
}

func (r *Run) tally() Result {
	result := Result{Errors: map[string]int{}}
	var times []time.Duration
	for _, w := range r.writers {
		result.Samples = append(result.Samples, w.samples...)
		for _, sample := range w.samples {
			times = append(times, sample.Took)
		}
		for message, count := range w.errors {
			result.Errors[message] += count
			result.Failed += count
		}
	}
	if result.Requests = len(times); result.Requests > 0 {
		slices.Sort(times)
		result.Median, result.Slowest = times[len(times)/2], times[len(times)-1]
	}
	return result
}
