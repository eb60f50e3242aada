package child

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

var yielding atomic.Bool

// Yield makes this process wait for a busy processor instead of taking it at every wake-up. Its share of the
// processors stays the same, and its children are scheduled as usual. A policy that a person has set is kept.
func Yield() {
	if own, err := unix.SchedGetAttr(0, 0); err != nil || own.Policy != unix.SCHED_NORMAL {
		return
	}
	yielding.Store(true)
	threads, _ := os.ReadDir("/proc/self/task") // Later threads inherit from these.
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			setPolicy(id, unix.SCHED_BATCH)
		}
	}
}

// WhenIdle does some work on a thread that runs only while a processor has nothing else to do.
func WhenIdle(work func()) {
	var thread sync.WaitGroup
	thread.Go(func() {
		runtime.LockOSThread() // It ends with the goroutine, since the policy cannot be taken back without privileges.
		setPolicy(0, unix.SCHED_IDLE)
		work()
	})
	thread.Wait()
}

// stopYielding is for the calling thread, from which a child inherits. The returned function undoes it.
func stopYielding() (resume func()) {
	if !yielding.Load() {
		return func() {}
	}
	setPolicy(0, unix.SCHED_NORMAL)
	return func() { setPolicy(0, unix.SCHED_BATCH) }
}

// setPolicy may be refused by a sandbox, which costs only speed.
func setPolicy(thread int, policy uint32) {
	if attributes, err := unix.SchedGetAttr(thread, 0); err == nil {
		attributes.Policy = policy
		_ = unix.SchedSetAttr(thread, attributes, 0)
	}
}
