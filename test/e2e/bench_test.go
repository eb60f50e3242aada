//go:build e2e && linux

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/wire/pki"
)

// A StatefulSet's rollout takes either 18 s or 25 s, so fewer runs give a median by chance.
const benchmarkRuns = 7

var benchmarkLoad = load.Options{Writers: 16, Pause: 20 * time.Millisecond}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func (c *cluster) awaitPlain() {
	c.t.Helper()
	eventually(c.t, "the plain StatefulSet", func() error {
		set := get[appsv1.StatefulSet](c, "plain")
		if s := set.Status; s.ObservedGeneration != set.Generation || s.ReadyReplicas != 3 || s.UpdatedReplicas != 3 || s.CurrentRevision != s.UpdateRevision {
			return fmt.Errorf("its status is %+v", s)
		}
		return nil
	})
}

func (c *cluster) startPlain() {
	c.t.Helper()
	c.kubectl("apply", "-f", "testdata/statefulset.yaml")
	c.awaitPlain()
}

func (c *cluster) plainEndpoint() string { return "http://plain." + c.Namespace + ".svc:2379" }

// contender is the runs of one way to run etcd.
type contender struct {
	creations, rollouts []time.Duration
	failed              int
	slowest             time.Duration
}

func (c *contender) add(creation, rollout time.Duration, result load.Result) {
	c.creations, c.rollouts = append(c.creations, creation), append(c.rollouts, rollout)
	c.failed, c.slowest = c.failed+result.Failed, max(c.slowest, result.Slowest)
}

// The StatefulSet gets its best case, no DNS cache. Quorate gets the usual 30 seconds.
func BenchmarkBesideAStatefulSet(b *testing.B) {
	var plain, quorate contender
	for range benchmarkRuns {
		must(b, theLab.SetDNSCache(b.Context(), 0))
		c := newNamespace(b)
		creation := timed(c.startPlain)
		flow := startTraffic(b, dial(b, nil, c.plainEndpoint()), benchmarkLoad)
		rollout := timed(func() {
			c.kubectl("rollout", "restart", "statefulset/plain")
			c.awaitPlain()
		})
		plain.add(creation, rollout, flow.end())
		c.kubectl("delete", "statefulset/plain", "--cascade=foreground")

		must(b, theLab.SetDNSCache(b.Context(), 30))
		creation = timed(func() {
			c.apply("")
			c.awaitReady()
		})
		before := c.status()
		flow = startTraffic(b, c.dial(), benchmarkLoad)
		rollout = timed(func() {
			c.quorate("restart")
			c.awaitRestarted(before)
		})
		quorate.add(creation, rollout, flow.expectIntact())
		c.remove()
	}
	fmt.Printf("StatefulSet: apply to ready %v, rollout %v, %d failed, slowest %s\n", plain.creations, plain.rollouts, plain.failed, plain.slowest)
	fmt.Printf("Quorate: apply to Ready %v, rollout %v\n", quorate.creations, quorate.rollouts)
	atMost(b, "failed-requests", float64(quorate.failed), 0)
	atMost(b, "slowest-ms", float64(quorate.slowest.Milliseconds()), 250)
	atMost(b, "rollout-ratio", median(quorate.rollouts).Seconds()/median(plain.rollouts).Seconds(), 1)
	atMost(b, "creation-ratio", median(quorate.creations).Seconds()/median(plain.creations).Seconds(), 1.5)
}

func atMost(b *testing.B, unit string, value, target float64) {
	b.Helper()
	if b.ReportMetric(value, unit); value > target {
		b.Errorf("%s is %.2f, and the target is at most %v", unit, value, target)
	}
}

// BenchmarkLeavingTheService measures what the default drainDelay must cover: how long after a member
// turns unready the Service still sends it new connections.
func BenchmarkLeavingTheService(b *testing.B) {
	c := newCluster(b, "drainDelay: 4s")
	config, err := pki.ClientTLS(pki.Files(get[corev1.Secret](c, c.Client()).Data))
	must(b, err)
	config.ServerName = c.ClientAddress().Host
	service := net.JoinHostPort(get[corev1.Service](c, c.Client()).Spec.ClusterIP, "2379")
	lag := func(m memberStatus, leave func()) time.Duration {
		var unready, lastReached time.Time
		stop := meanwhile(b, func() error {
			if _, err := fetch(b.Context(), m.ProbeURL+"/readyz"); err != nil && unready.IsZero() {
				unready = time.Now()
			}
			if !unready.IsZero() && time.Since(unready) < 3500*time.Millisecond && reaches(b.Context(), service, config, m.Name) {
				lastReached = time.Now()
			}
			return nil
		})
		leave()
		stop()
		c.awaitEndpoints(c.Client(), 3)
		c.awaitReady()
		if lastReached.IsZero() {
			return 0
		}
		return lastReached.Sub(unready).Round(10 * time.Millisecond)
	}
	var drained, deleted []time.Duration
	for range 3 {
		for _, m := range c.status().Members {
			drained = append(drained, lag(m, func() {
				c.quorate("member", "drain", m.Name)
				c.quorate("member", "resume", m.Name)
			}))
			deleted = append(deleted, lag(m, func() { c.kubectl("delete", "pod", m.Name+"-0") }))
		}
	}
	fmt.Printf("after a drain %v, after a pod's deletion %v\n", drained, deleted)
	b.ReportMetric(float64(slices.Max(drained).Milliseconds()), "drain-ms")
	b.ReportMetric(float64(slices.Max(deleted).Milliseconds()), "deletion-ms")
}

// reaches reports whether any of several new connections lands on the member, which its certificate tells.
func reaches(ctx context.Context, service string, config *tls.Config, name string) bool {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: 200 * time.Millisecond}, Config: config}
	for range 12 {
		conn, err := dialer.DialContext(ctx, "tcp", service)
		if err != nil {
			continue
		}
		names := conn.(*tls.Conn).ConnectionState().PeerCertificates[0].DNSNames
		if _ = conn.Close(); slices.Contains(names, name) {
			return true
		}
	}
	return false
}
