package sim

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// clock is simulated time, and the only source of chance.
type clock struct {
	now       time.Duration
	rand      *rand.Rand
	events    events
	scheduled int
}

type event struct {
	at    time.Duration
	order int
	run   func()
}

type events []*event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(*event)) } //nolint:forcetypeassert // Only after pushes.

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].order < e[j].order
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

func (c *clock) after(delay time.Duration, run func()) {
	c.scheduled++
	heap.Push(&c.events, &event{at: c.now + delay, order: c.scheduled, run: run})
}

// advance runs the next event, unless there is none before end.
func (c *clock) advance(end time.Duration) bool {
	if len(c.events) == 0 || c.events[0].at > end {
		c.now = end
		return false
	}
	next := c.events[0]
	heap.Pop(&c.events)
	c.now = next.at
	next.run()
	return true
}

func (c *clock) since(then time.Duration) time.Duration { return c.now - then }

// within returns a duration above zero and up to the limit.
func (c *clock) within(limit time.Duration) time.Duration {
	return 1 + time.Duration(c.rand.Int64N(int64(limit)))
}

// usually returns a duration within short nine times out of ten, and otherwise one within long.
func (c *clock) usually(short, long time.Duration) time.Duration {
	if c.oneIn(10) {
		return c.within(long)
	}
	return c.within(short)
}

func (c *clock) oneIn(n int) bool { return c.rand.IntN(n) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }

// beginning is the wall clock's time when a run starts.
var beginning = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

func (c *clock) wall() time.Time { return beginning.Add(c.now) }

// lag is usually, unless the run is a calm one.
func (w *world) lag(short, long time.Duration) time.Duration {
	if w.options.Calm != "" && w.pair == nil {
		return w.within(short)
	}
	return w.usually(short, long)
}
