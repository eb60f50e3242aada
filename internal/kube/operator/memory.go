package operator

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// calmAfter is how long the operator must have had little to do for a burst of work to count as over.
	calmAfter = 4 * time.Second
	// At rest the heap is nearly all caches and connections, and little is garbage. In a burst, so small a margin would
	// have the collector take most of the time. A wide one leaves what lasts scattered over pages that cannot be returned.
	leastGCPercent, extraWhenBusy = 12, 10
	// A large fleet shares out the program's fixed size, and a collection of its heap takes so long that a narrow margin
	// would stall the work. So the margin widens by a percent for each heapPerPercent.
	heapPerPercent, mostGCPercent = 8 << 20, 40
)

// spareMemory keeps the process small until ctx ends. What a burst of work has taken goes back as soon as that is over,
// which the runtime alone would need minutes for.
func spareMemory(ctx context.Context) {
	runtime.MemProfileRate = 0 // No profile is served, and its tables take megabytes.
	var work burst
	samples := []runtimemetrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	go wait.Until(func() {
		runtimemetrics.Read(samples)
		live := samples[1].Value.Uint64()
		ended := work.ends(samples[0].Value.Uint64(), live)
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(work.gcPercent(live))
		}
		if ended {
			debug.FreeOSMemory()
		}
	}, calmAfter, ctx.Done())
}

// burst tells work from rest by what is allocated between two looks.
type burst struct {
	allocated uint64
	underWay  bool
}

func (b *burst) ends(allocated, live uint64) bool {
	was := b.underWay
	b.allocated, b.underWay = allocated, allocated-b.allocated > live/2
	return was && !b.underWay
}

func (b *burst) gcPercent(live uint64) int {
	resting := int(min(max(live/heapPerPercent, leastGCPercent), mostGCPercent))
	if b.underWay {
		return resting + extraWhenBusy
	}
	return resting
}
