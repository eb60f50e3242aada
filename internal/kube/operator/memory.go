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

// calmAfter is how long the operator must have had little to do for a burst of work to count as over.
const calmAfter = 4 * time.Second

// spareMemory keeps the process small until ctx ends. What a burst of work has taken goes back as soon as that is over,
// which the runtime alone would need minutes for.
func spareMemory(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(15) // The heap is nearly all caches and connections, and little is garbage.
	}
	runtime.MemProfileRate = 0 // No profile is served, and its tables take megabytes.
	var work burst
	samples := []runtimemetrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	wait.Until(func() {
		if runtimemetrics.Read(samples); work.ends(samples[0].Value.Uint64(), samples[1].Value.Uint64()) {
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
