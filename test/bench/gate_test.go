//go:build bench

package bench

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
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

// The machine's speed drifts within seconds, so the sides take turns in short bursts.
const burst, burstsPerRun = 250 * time.Millisecond, 4

// hammer repeats an operation from several callers, and returns the rate.
func hammer(t *testing.T, client *clientv3.Client, op clientv3.Op, callers int) float64 {
	var count atomic.Int64
	var group sync.WaitGroup
	began := time.Now()
	for range callers {
		group.Go(func() {
			for ; time.Since(began) < burst; count.Add(1) {
				if _, err := client.Do(t.Context(), op); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	return float64(count.Load()) / time.Since(began).Seconds()
}

// sides are the clusters that are compared, each with mutual TLS.
type sides struct{ shared, split, stock, twoPorts *clientv3.Client }

func startSides(t *testing.T) sides {
	b := local.NewBare(t, []string{must(local.Program()), "etcd"}, 3, true)
	for _, m := range b.Members {
		m.Flags = []string{fmt.Sprint("--listen-client-http-urls=https://127.0.0.1:", local.FreePort(t))}
	}
	b.Start()
	s := sides{local.Up(t, "").Client(), local.Up(t, "etcd: {listeners: Split}").Client(), bare(t).Client(), b.Client()}
	for _, client := range []*clientv3.Client{s.shared, s.split, s.stock, s.twoPorts} {
		must(client.Put(t.Context(), "/first", ""))
		store(t, client, 256, 4<<10)
	}
	return s
}

var largeRange = clientv3.OpGet("/data/", clientv3.WithPrefix())

func TestGate(t *testing.T) {
	s := startSides(t)
	for _, work := range []struct {
		name    string
		op      clientv3.Op
		callers int
		// The targets, where there are any.
		split, ofTwoPorts, shared float64
	}{
		{"puts", clientv3.OpPut("/put", strings.Repeat("x", 256)), 16, 1.2, 0.9, 0.93},
		{"small gets", clientv3.OpGet("/first"), 16, 1.2, 0.9, 0.93},
		{"1 MiB ranges", largeRange, 4, 1, 0, 0},
	} {
		var rates, split, ofTwoPorts, shared []float64
		for range *runs * burstsPerRun {
			rate := func(client *clientv3.Client) float64 { return hammer(t, client, work.op, work.callers) }
			withShared, stock, withSplit, twoPorts := rate(s.shared), rate(s.stock), rate(s.split), rate(s.twoPorts)
			rates, split, ofTwoPorts, shared = append(rates, stock), append(split, withSplit/stock), append(ofTwoPorts, withSplit/twoPorts), append(shared, withShared/stock)
		}
		judge(median(split) >= work.split, "%s with Split: %.2f times stock etcd's %.0f a second; target %v", work.name, median(split), median(rates), work.split)
		judge(median(ofTwoPorts) >= work.ofTwoPorts, "%s with Split: %.2f times stock etcd's with two ports; target %v", work.name, median(ofTwoPorts), work.ofTwoPorts)
		judge(median(shared) >= work.shared, "%s with Shared: %.2f times stock etcd's; target %v", work.name, median(shared), work.shared)
	}
	var split, stock []time.Duration
	for range *runs * burstsPerRun {
		split, stock = append(split, watchDelays(t, s.split)...), append(stock, watchDelays(t, s.stock)...)
	}
	tail := func(delays []time.Duration) time.Duration {
		return slices.Sorted(slices.Values(delays))[len(delays)*99/100]
	}
	judge(tail(split) < tail(stock), "a watch's delay beside ranges, at the 99th percentile: %s of %d with Split, and stock etcd's %s of %d; target: lower",
		tail(split), len(split), tail(stock), len(stock))
}

// watchDelays is the time from each put to its event, for one burst of ranges on the watch's connections.
func watchDelays(t *testing.T, client *clientv3.Client) (delays []time.Duration) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	events := client.Watch(ctx, "/watched", clientv3.WithCreatedNotify())
	<-events
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { hammer(t, client, largeRange, 4) })
	for began := time.Now(); time.Since(began) < burst; {
		sent := time.Now()
		group.Go(func() { _, _ = client.Put(t.Context(), "/watched", "") })
		<-events
		delays = append(delays, time.Since(sent))
	}
	return delays
}

func TestAgentAtRest(t *testing.T) {
	const connections, rest = 5000, 30 * time.Second
	c := local.Up(t, "etcd: {listeners: Split}")
	leader := c.Status().Member(c.Status().Leader) // Its agent also coordinates.
	process := must(procfs.NewProc(leader.AgentPID))
	time.Sleep(rest / 3)
	before := must(process.Stat())
	time.Sleep(rest)
	after := must(process.Stat())
	resident, share := float64(after.ResidentMemory())/(1<<20), 100*(after.CPUTime()-before.CPUTime())/rest.Seconds()
	judge(resident <= 24, "the leader's agent at rest: %.1f MiB resident; target 24", resident)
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
