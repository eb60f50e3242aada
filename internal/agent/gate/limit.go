package gate

import (
	"math"
	"sync/atomic"
	"syscall"
	"time"
)

// reserve is the descriptors that the agent keeps for its files, its peers and its probes.
const reserve = 150

// SafeLimit is how many connections leave the agent its reserve. Each takes two descriptors.
func SafeLimit() (int, error) {
	var descriptors syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors)
	return max(1, (int(min(descriptors.Cur, math.MaxInt32))-reserve)/2), err
}

// places counts every client that holds a descriptor, also one whose hello is still to come.
type places struct {
	limit          int64
	taken, refused atomic.Int64
	lastRefusal    moment
}

func (p *places) take() bool {
	if p.taken.Add(1) <= p.limit {
		return true
	}
	p.free()
	p.refused.Add(1)
	p.lastRefusal.note()
	return false
}

func (p *places) free() { p.taken.Add(-1) }

// Limit is the most connections that the gate has at once.
func (g *Gate) Limit() int64 { return g.places.limit }

// Refused counts the connections that were closed because the gate was at its limit.
func (g *Gate) Refused() int64 { return g.places.refused.Load() }

// RefusedWithin reports whether it has closed one in the last span.
func (g *Gate) RefusedWithin(span time.Duration) bool { return g.places.lastRefusal.within(span) }
