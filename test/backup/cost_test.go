//go:build bench && linux

package backup

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/test/local"
)

// processesOf lists every etcd and agent of a cluster, and its backup worker.
func processesOf(t *testing.T, s local.Status) (all []procfs.Proc) {
	for _, m := range s.Members {
		all = append(all, must(procfs.NewProc(m.EtcdPID))(t), must(procfs.NewProc(m.AgentPID))(t))
	}
	if s.Backup != nil {
		all = append(all, workerOf(t, s))
	}
	return all
}

// cpuOf counts in nanoseconds, where a process's own account has hundredths of a second.
func cpuOf(t *testing.T, processes []procfs.Proc) (used time.Duration) {
	for _, process := range processes {
		for _, thread := range must(procfs.AllThreads(process.PID))(t) {
			used += time.Duration(must(thread.Schedstat())(t).RunningNanoseconds)
		}
	}
	return used
}

func TestCPUForEachWrite(t *testing.T) {
	// The machine's speed drifts by a tenth within seconds, so the two clusters take turns in short bursts.
	const writers, burst, rounds = 24, 500 * time.Millisecond, 60
	with, without := local.Up(t, fmt.Sprintf("backup: {url: %q}", newStore(t).url())), local.Up(t, "")
	status := with.Await("a follower writes the backups", func(s local.Status) bool { return backedUp(s).Reason == "BackedUp" && s.Backup.Member != s.Leader })
	processes := [][]procfs.Proc{processesOf(t, without.Status()), processesOf(t, status)}
	clients := []*clientv3.Client{without.Client(), with.Client()}
	var costs []float64
	var perWrite [2]float64
	for range rounds {
		// A round counts all that each cluster does in it, since the worker stores one burst during the next.
		var writes [2]atomic.Int64
		before := []time.Duration{cpuOf(t, processes[0]), cpuOf(t, processes[1])}
		for _, turn := range []int{0, 1, 1, 0} {
			began := time.Now()
			inParallel(t, writers, writers, func(i int) (err error) {
				for ; err == nil && time.Since(began) < burst; writes[turn].Add(1) {
					_, err = clients[turn].Put(t.Context(), fmt.Sprint("/put/", i), strings.Repeat("x", 256))
				}
				return err
			})
		}
		var each [2]float64
		for i := range each {
			each[i] = float64((cpuOf(t, processes[i]) - before[i]).Microseconds()) / float64(writes[i].Load())
			perWrite[i] += each[i] / rounds
		}
		costs = append(costs, 100*(each[1]/each[0]-1))
	}
	var mean, variance float64
	for _, cost := range costs {
		mean += cost / rounds
	}
	for _, cost := range costs {
		variance += (cost - mean) * (cost - mean) / (rounds - 1)
	}
	const studentsT = 2.0 // for 95%, with 59 degrees of freedom
	margin := studentsT * math.Sqrt(variance/rounds)
	judge(mean <= 5, "continuous backup adds %.1f%% to the %.0f µs of CPU for each write, and with 95%% confidence %.1f to %.1f; target 5%%", mean, perWrite[0], mean-margin, mean+margin)
}

func TestCatchingUp(t *testing.T) {
	store := newStore(t)
	c := local.Up(t, "etcd: {quota: 8Gi}\n"+store.spec())
	awaitBackup(c, 1)
	putBack := store.takeAway(t)
	stuff(c, t, 25_000, 32<<10)
	before, client := c.AwaitHealthy(), c.Client()
	began := must(client.Status(t.Context(), c.Endpoints()[0]))(t)
	// Pages of the database's file are resident too, and the kernel takes those back at need.
	memory := func() (heap, resident []float64) {
		for _, m := range before.Members {
			status := must(must(procfs.NewProc(m.EtcdPID))(t).NewStatus())(t)
			heap, resident = append(heap, float64(status.RssAnon)), append(resident, float64(status.VmRSS))
		}
		return heap, resident
	}
	heapBefore, residentBefore := memory()
	traffic := c.LoadThrough(client, load.Options{Writers: 16, Pause: 50 * time.Millisecond})
	putBack()
	var heapRise, residentRise float64
	took := timed(func() {
		c.Await("the backups have caught up", func(s local.Status) bool {
			heap, resident := memory()
			for i := range heap {
				heapRise, residentRise = max(heapRise, 100*(heap[i]/heapBefore[i]-1)), max(residentRise, 100*(resident[i]/residentBefore[i]-1))
			}
			return backedUp(s).Reason == "BackedUp" && s.Backup.Revision >= began.Header.Revision
		})
	})
	result := traffic.Finish()
	elections := must(client.Status(t.Context(), c.Endpoints()[0]))(t).RaftTerm - began.RaftTerm
	if !result.Clean() || elections > 0 {
		t.Errorf("with %d elections: %v", elections, result)
	}
	judge(max(heapRise, residentRise) <= 10, "catching up 819 MB: %.1f s, %d elections, %v; etcd's resident memory rose by at most %.1f%%, and its heap by %.1f%%; target 10%%",
		took, elections, result, residentRise, heapRise)
}
