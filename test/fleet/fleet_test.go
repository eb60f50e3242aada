//go:build bench && linux

package fleet

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	usual, large = 1000, 5000
	// The window is four collection periods and four scrapes.
	scrapeEvery = 15 * time.Second
	scrapes     = 4
)

func BenchmarkFleet(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(300)) // As the lab's servers have.
	f := newFleet(b)
	f.mustRestAt(usual)
	f.timeAllFailures()
	f.changeAll()
	f.mustRestAt(usual)
	f.mustOutliveAStall()
	f.mustRestAt(large)
	f.mustOutliveAStall()
}

func (f *fleet) mustRestAt(size int) {
	began := time.Now()
	f.growTo(size)
	fmt.Printf("%d clusters of fake agents and pods are ready after %s\n", size, time.Since(began).Round(time.Second))
	cost, times := f.costAtRest(), float64(size/usual)
	atMost(f.b, fmt.Sprint("MiB-at-", size), cost.mebibytes, 200*times)
	atMost(f.b, fmt.Sprint("cores-at-", size), cost.cores, 0.1*times)
	atMost(f.b, fmt.Sprint("writes-at-", size), cost.writes, 0)
}

func (f *fleet) timeAllFailures() {
	atMost(f.b, "etcd-fails-ms", milliseconds(slices.Max(f.timeFailures(100, f.failEtcd))), 2000)
	atMost(f.b, "agent-dies-ms", milliseconds(slices.Max(f.timeFailures(10, f.killAgent))), 2000)
	atMost(f.b, "power-lost-ms", milliseconds(slices.Max(f.timeFailures(10, f.silence))), 3000)

	var addresses []string
	firstLost := f.size - f.size/10
	for cluster := firstLost; cluster < f.size; cluster++ {
		addresses = append(addresses, addressOf(cluster, 0), addressOf(cluster, 1), addressOf(cluster, 2))
	}
	f.collectOthersGarbage()
	restore := f.silence(strings.Join(addresses, ", "))
	for cluster := firstLost; cluster < f.size; cluster++ {
		must(f.b, f.await(cluster, func(s *v1alpha1.EtcdClusterStatus) bool { return s.ReadyReplicas == 0 }))
	}
	times := f.timeFailures(300, f.failEtcd)
	restore()
	f.awaitAll(0, isReady)
	fmt.Printf("with a tenth unreachable, a failure in another shows after %s at the median; the first took %s, and the slowest %v\n",
		median(times), times[0], slices.Sorted(slices.Values(times))[len(times)-3:])
	atMost(f.b, "beside-a-lost-tenth-ms", milliseconds(slices.Max(times)), 100)
}

// collectOthersGarbage keeps that work out of what is measured next: the API server and the fakes share the operator's cores.
func (f *fleet) collectOthersGarbage() {
	run(f.b, "", "kubectl", "get", "--raw", "/debug/pprof/heap?gc=1")
	runtime.GC()
}

// mustOutliveAStall stops the operator for so long that it loses its Lease and every connection to an agent.
func (f *fleet) mustOutliveAStall() {
	must(f.b, f.operator.Process.Signal(syscall.SIGSTOP))
	time.Sleep(agentapi.NextReport.Timeout + time.Second)
	must(f.b, f.operator.Process.Signal(syscall.SIGCONT))
	began, before := time.Now(), f.writes()
	writes := before
	must(f.b, wait.PollUntilContextTimeout(f.b.Context(), scrapeEvery, patience, false, func(context.Context) (bool, error) {
		metrics, _ := f.scrape()
		earlier := writes
		writes = f.writes()
		return writes == earlier && metrics.Sum("quorate_operator_leader", nil) == 1 &&
			int(metrics.Sum("quorate_cluster_healthy_voters", nil)) == replicas*f.size, nil
	}))
	f.awaitAll(0, isReady)
	fmt.Printf("after a stall, %d clusters are at rest again within %s and %.0f writes\n", f.size, time.Since(began).Round(time.Second), writes-before)
}

func milliseconds(d time.Duration) float64 { return float64(d.Milliseconds()) }

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func atMost(b *testing.B, unit string, value, target float64) {
	b.Helper()
	if fmt.Printf("%s: %.3f, and the target is at most %v\n", unit, value, target); value > target {
		b.Errorf("%s misses its target", unit)
	}
	b.ReportMetric(value, unit)
}

// cost is the operator's. Memory is the most that was resident in the window.
type cost struct{ mebibytes, cores, writes float64 }

func (f *fleet) costAtRest() (c cost) {
	process, err := procfs.NewProc(f.operator.Process.Pid)
	must(f.b, err)
	sample := func() procfs.ProcStat {
		stat, err := process.Stat()
		must(f.b, err)
		c.mebibytes = max(c.mebibytes, float64(stat.ResidentMemory()>>20))
		return stat
	}
	f.collectOthersGarbage()
	time.Sleep(scrapeEvery)
	writes := f.writes()
	began, before := time.Now(), sample()
	for range scrapes {
		next := time.After(scrapeEvery)
		metrics, err := f.scrape()
		if healthy := metrics.Sum("quorate_cluster_healthy_voters", nil); int(healthy) != replicas*f.size {
			f.b.Fatalf("the operator reports %v healthy voters in %d clusters: %v", healthy, f.size, err)
		}
		sample()
		<-next
	}
	c.cores = (sample().CPUTime() - before.CPUTime()) / time.Since(began).Seconds()
	c.writes = f.writes() - writes
	return c
}

func (f *fleet) scrape() (etcdlink.Metrics, error) {
	request, err := http.NewRequestWithContext(f.b.Context(), http.MethodGet, "http://"+operatorAddress+"/metrics", nil)
	must(f.b, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// writes is the API server's own count, but for Leases: it and the operator each renew one.
func (f *fleet) writes() float64 {
	count := etcdlink.Metrics(run(f.b, "", "kubectl", "get", "--raw", "/metrics")).Sum("apiserver_request_total", func(labels []byte) bool {
		has := func(verb string) bool { return strings.Contains(string(labels), `verb="`+verb+`"`) }
		return slices.ContainsFunc([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, has) && !strings.Contains(string(labels), `resource="leases"`)
	})
	if count == 0 {
		f.b.Fatal("the API server counts no writes at all")
	}
	return count
}

// timeFailures fails a follower of one cluster after another, and times how long each takes to show in status.
func (f *fleet) timeFailures(count int, fail func(address string) (repair func())) (times []time.Duration) {
	for cluster := range count {
		repair := fail(addressOf(cluster, 2))
		began := time.Now()
		must(f.b, f.await(cluster, func(s *v1alpha1.EtcdClusterStatus) bool { return s.ReadyReplicas == replicas-1 }))
		times = append(times, time.Since(began))
		repair()
		must(f.b, f.await(cluster, isReady))
		time.Sleep(20 * time.Millisecond) // The operator takes one more pass, for its own write.
	}
	return times
}

func (f *fleet) failEtcd(address string) (repair func()) {
	agent := f.agents.at(address)
	agent.update(func(r *member.Report) { r.State = member.Isolated })
	return func() { agent.update(func(r *member.Report) { r.State = member.Serving }) }
}

func (f *fleet) killAgent(address string) (repair func()) {
	f.agents.at(address).setDead(true)
	return func() { f.agents.at(address).setDead(false) }
}

// silence drops every packet of these addresses, as a loss of power does.
func (f *fleet) silence(addresses string) (repair func()) {
	const rules = `table ip silence {
	chain in { type filter hook input priority raw; ip daddr { %[1]s } drop; ip saddr { %[1]s } drop; }
}
`
	run(f.b, fmt.Sprintf(rules, addresses), "nft", "-f", "-")
	return func() { run(f.b, "", "nft", "delete", "table", "ip", "silence") }
}
