package load

import (
	"bytes"
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Sample is one request.
type Sample struct {
	// At is when it was sent, from the start of the run.
	At     time.Duration
	Took   time.Duration
	Failed bool
}

// writer counts up in one key.
type writer struct {
	key   string
	limit int

	samples []Sample
	// acknowledged has the value written at each revision that etcd acknowledged.
	acknowledged map[int64]int
	errors       map[string]int
}

func (w *writer) write(ctx context.Context, run *Run, options Options) {
	w.acknowledged, w.errors = map[int64]int{}, map[string]int{}
	for value := 1; ctx.Err() == nil && value <= w.limit; value++ {
		// A request in flight is left to finish, so that stopping fails none.
		request, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		text := strconv.Itoa(value)
		if run.begun.Add(1) <= int64(run.largeWrites) {
			text += strings.Repeat(" ", max(0, options.ValueSize-len(text)))
		}
		sent := time.Now()
		response, err := run.client.Put(request, w.key, text)
		cancel()
		w.samples = append(w.samples, Sample{At: sent.Sub(run.started), Took: time.Since(sent), Failed: err != nil})
		rest := options.Pause
		if err != nil {
			w.errors[err.Error()]++
			rest = max(rest, 10*time.Millisecond)
		} else {
			w.acknowledged[response.Header.Revision] = value
		}
		time.Sleep(rest)
	}
}

func countIn(value []byte) int {
	text, _, _ := bytes.Cut(value, []byte(" "))
	count, _ := strconv.Atoi(string(text))
	return count
}

type event struct {
	key   string
	value int
}

// watcher records the events under the run's prefix.
type watcher struct {
	mu     sync.Mutex
	events map[int64]event
	newest int64
	// disorder counts events that came twice or out of order.
	disorder int
	moved    chan struct{}
}

func newWatcher() *watcher {
	return &watcher{events: map[int64]event{}, moved: make(chan struct{}, 1)}
}

func (w *watcher) follow(responses clientv3.WatchChan) {
	defer close(w.moved)
	for response := range responses {
		w.mu.Lock()
		for _, e := range response.Events {
			if e.Kv.ModRevision <= w.newest {
				w.disorder++
			}
			w.events[e.Kv.ModRevision] = event{key: string(e.Kv.Key), value: countIn(e.Kv.Value)}
			w.newest = max(w.newest, e.Kv.ModRevision)
		}
		w.mu.Unlock()
		select {
		case w.moved <- struct{}{}:
		default:
		}
	}
}

// await returns when the watch has reached the revision, has ended, or has had long enough.
func (w *watcher) await(ctx context.Context, revision int64) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	for open := true; open; {
		w.mu.Lock()
		reached := w.newest >= revision
		w.mu.Unlock()
		if reached {
			return
		}
		select {
		case _, open = <-w.moved:
		case <-ctx.Done():
			return
		}
	}
}
