//go:build bench

package bench

import (
	"crypto/tls"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/test/local"
)

// The machine's speed drifts within seconds, so the two sides take turns in short bursts.
const burst, burstsPerRun = 250 * time.Millisecond, 4

// hammer repeats an operation from several callers, and returns the rate and the median time of one.
func hammer(t *testing.T, client *clientv3.Client, op clientv3.Op, callers int) (float64, time.Duration) {
	var count atomic.Int64
	var times []time.Duration
	var group sync.WaitGroup
	began := time.Now()
	for caller := range callers {
		group.Go(func() {
			for sent := time.Now(); sent.Sub(began) < burst; sent = time.Now() {
				if _, err := client.Do(t.Context(), op); err != nil {
					t.Error(err)
					return
				}
				if count.Add(1); caller == 0 {
					times = append(times, time.Since(sent))
				}
			}
		})
	}
	group.Wait()
	return float64(count.Load()) / time.Since(began).Seconds(), median(times)
}

func TestGate(t *testing.T) {
	gated, direct := local.Up(t, "").Client(), bare(t).Client()
	for _, client := range []*clientv3.Client{gated, direct} {
		store(t, client, 256, 4<<10)
	}
	for _, work := range []struct {
		name    string
		op      clientv3.Op
		callers int
	}{
		{"puts", clientv3.OpPut("/put", strings.Repeat("x", 256)), 16},
		{"small gets", clientv3.OpGet("/first"), 16},
		{"1 MiB ranges", clientv3.OpGet("/data/", clientv3.WithPrefix()), 4},
	} {
		t.Run(work.name, func(t *testing.T) {
			var rates, ratios []float64
			var latencies, extras []time.Duration
			for range *runs * burstsPerRun {
				through, _ := hammer(t, gated, work.op, work.callers)
				without, _ := hammer(t, direct, work.op, work.callers)
				_, slow := hammer(t, gated, work.op, 1)
				_, quick := hammer(t, direct, work.op, 1)
				rates, ratios = append(rates, through), append(ratios, through/without)
				latencies, extras = append(latencies, quick), append(extras, slow-quick)
			}
			judge(median(ratios) >= 0.9, "%s through the gate: %.0f a second, %.0f%% of direct; target 90%%", work.name, median(rates), 100*median(ratios))
			judge(median(extras) <= 200*time.Microsecond, "%s, median latency: %s more than direct's %s; target 200µs",
				work.name, median(extras).Round(time.Microsecond), median(latencies).Round(time.Microsecond))
		})
	}
}

func TestAgentAtRest(t *testing.T) {
	const connections, rest = 5000, 30 * time.Second
	c := local.Up(t, "")
	leader := c.Status().Member(c.Status().Leader) // Its agent also coordinates.
	process := must(procfs.NewProc(leader.AgentPID))
	time.Sleep(rest / 3)
	before := must(process.Stat())
	time.Sleep(rest)
	after := must(process.Stat())
	resident, share := float64(after.ResidentMemory())/(1<<20), 100*(after.CPUTime()-before.CPUTime())/rest.Seconds()
	judge(resident <= 30, "the leader's agent at rest: %.1f MiB resident; target 30", resident)
	judge(share <= 1, "the leader's agent at rest: %.2f%% of a core; target 1", share)

	config := c.TLS()
	config.ServerName, config.NextProtos = "localhost", []string{"http/1.1"}
	for range connections {
		conn := must((&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", strings.TrimPrefix(leader.ClientURL, "https://")))
		defer conn.Close()
	}
	_, metrics := local.Get(leader.ProbeURL + "/metrics")
	if open := etcdlink.Metrics(metrics).Sum("quorate_agent_gate_connections", nil); open < connections {
		t.Fatalf("only %v connections are open", open)
	}
	each := float64(must(process.Stat()).ResidentMemory()-after.ResidentMemory()) / connections / 1024
	judge(each <= 40, "each of %d idle connections: %.1f KiB; target 40", connections, each)
}
