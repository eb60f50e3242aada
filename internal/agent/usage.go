package agent

import (
	"bytes"
	"context"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
)

const usagePeriod = 5 * time.Second

// counters are the totals that Usage is the change of.
type counters struct {
	at                    time.Time
	cpuSeconds, requests  float64
	fsync, peerRoundTrips histogram
}

type histogram struct{ seconds, count float64 }

const walSyncs = "etcd_disk_wal_fsync_duration_seconds"

func histogramOf(m etcdlink.Metrics, name string) histogram {
	return histogram{m.Sum(name+"_sum", nil), m.Sum(name+"_count", nil)}
}

// measure keeps the member's usage current, so that `top` costs etcd nothing.
func (a *Agent) measure(ctx context.Context) {
	var (
		before   counters
		measured *run
		nudge    nudger
		due      time.Time
		history  compactions
	)
	for sleep(ctx, lifecycle.CheckPeriod) {
		f := a.known()
		if f.run != measured {
			before, measured, nudge, due = counters{}, f.run, nudger{}, time.Time{}
		}
		if f.run != nil {
			a.lookAtClients()
			a.gate.MeasureTraffic(time.Now())
		}
		if f.run == nil || time.Now().Before(due) && !a.feedsLearner() {
			continue
		}
		metrics := a.metrics.ofEtcd(ctx)
		if metrics == nil {
			continue
		}
		nudge.follow(ctx, f.run, metrics)
		now := countersOf(metrics, time.Now())
		if !before.at.IsZero() {
			usage := usageBetween(before, now, metrics, f.usage)
			uncompacted := history.lapsed(f.run.template, metrics, now.at)
			a.update(func(f *facts) { f.usage, f.uncompacted = usage, uncompacted })
			due = now.at.Add(usagePeriod)
		}
		before = now
	}
}

func countersOf(m etcdlink.Metrics, at time.Time) counters {
	forClients := func(labels []byte) bool {
		return bytes.Contains(labels, []byte(`"etcdserverpb.KV"`)) || bytes.Contains(labels, []byte(`"etcdserverpb.Lease"`))
	}
	return counters{
		at:             at,
		cpuSeconds:     m.Sum("process_cpu_seconds_total", nil),
		requests:       m.Sum("grpc_server_started_total", forClients),
		fsync:          histogramOf(m, walSyncs),
		peerRoundTrips: histogramOf(m, "etcd_network_peer_round_trip_time_seconds"),
	}
}

func usageBetween(before, now counters, m etcdlink.Metrics, last member.Usage) member.Usage {
	seconds := now.at.Sub(before.at).Seconds()
	return member.Usage{
		MeasuredAt:        now.at,
		Cores:             (now.cpuSeconds - before.cpuSeconds) / seconds,
		RequestsPerSecond: (now.requests - before.requests) / seconds,
		ResidentBytes:     int64(m.Sum("process_resident_memory_bytes", nil)),
		QuotaBytes:        int64(m.Sum("etcd_server_quota_backend_bytes", nil)),
		Fsync:             now.fsync.meanSince(before.fsync, last.Fsync),
		PeerRoundTrip:     now.peerRoundTrips.meanSince(before.peerRoundTrips, last.PeerRoundTrip),
	}
}

// meanSince is the mean of the new samples. With none it is the last mean, or else that of all samples.
func (h histogram) meanSince(before histogram, last time.Duration) time.Duration {
	if h.count <= before.count {
		if last > 0 || h.count == 0 {
			return last
		}
		before = histogram{}
	}
	return time.Duration((h.seconds - before.seconds) / (h.count - before.count) * float64(time.Second))
}
