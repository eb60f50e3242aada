package agent

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	namespace = "quorate_agent"
	// scrapeReuse keeps any number of scrapers down to one scrape of etcd.
	scrapeReuse   = 900 * time.Millisecond
	scrapeTimeout = 2 * time.Second
)

// metrics serves the agent's metrics and then etcd's, with no client certificate needed.
type metrics struct {
	agent            *Agent
	registry         *prometheus.Registry
	starts, handOffs prometheus.Counter

	mu        sync.Mutex
	scraped   etcdlink.Metrics
	scrapedAt time.Time
}

func newMetrics(a *Agent) *metrics {
	m := &metrics{agent: a, registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: namespace}))
	m.registry.MustRegister(backupMetrics{a}, prefixMetrics{a})
	factory := promauto.With(m.registry)
	m.starts = factory.NewCounter(prometheus.CounterOpts{Namespace: namespace, Name: "etcd_starts_total", Help: "Times that the agent started etcd."})
	m.handOffs = factory.NewCounter(prometheus.CounterOpts{Namespace: namespace, Name: "hand_offs_total", Help: "Times that the agent moved leadership."})
	gauge := func(name, help string, labels prometheus.Labels, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help, ConstLabels: labels}, value)
	}
	gauge("gate_open", "1 while the gate takes connections.", nil, func() float64 { return oneIf(a.gate.IsOpen()) })
	gauge("gate_connections", "Client connections through the gate.", nil, func() float64 { return float64(a.gate.Connections()) })
	gauge("gate_plaintext_connections", "Those without TLS, while tls.client is Optional.", nil, func() float64 { return float64(a.gate.Plaintext().Connections) })
	gauge("gate_connection_limit", "The most client connections that the gate takes.", nil, func() float64 { return float64(a.gate.Limit()) })
	factory.NewCounterFunc(prometheus.CounterOpts{Namespace: namespace, Name: "gate_refusals_total", Help: "Client connections refused at that limit."},
		func() float64 { return float64(a.gate.Refused()) })
	gauge("check_age_seconds", "Age of the check that probes are answered from.", nil, func() float64 {
		return time.Since(cmp.Or(a.Report().CheckedAt, time.Now())).Seconds()
	})
	gauge("disk_free_bytes", "Free space on the data disk.", nil, func() float64 { return float64(a.disk.Free()) })
	gauge("peers", "The other members, as this one last saw them.", nil, func() float64 { return float64(max(0, len(a.Report().Members)-1)) })
	gauge("peers_unreached", "Members whose raft port does not answer this one.", nil, func() float64 { return float64(len(a.Report().Unreached)) })
	gauge("strained", "1 while syncs take over 100 ms, whatever the other members' take.", nil, func() float64 { return oneIf(a.Report().Strained > 0) })
	for _, cause := range member.SlowCauses {
		labels := prometheus.Labels{"cause": string(cause)}
		gauge("slow", "1 while the member stands out from the others as slow.", labels, func() float64 { return oneIf(a.Report().Slow.Cause == cause) })
		gauge("pace_seconds", "The figures that members are compared by.", labels, func() float64 { return a.Report().Pace.Of(cause).Seconds() })
	}
	for _, file := range pki.Inspected {
		gauge("certificate_expiry_timestamp_seconds", "When a certificate of the member's ends.", prometheus.Labels{"file": file}, func() float64 {
			return float64(max(0, a.known().certificates.Expiries[file].Unix()))
		})
	}
	for _, state := range member.ReportedStates {
		gauge("state", "1 for the member's state.", prometheus.Labels{"state": string(state)}, func() float64 { return oneIf(a.Report().State == state) })
	}
	return m
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	families, _ := m.registry.Gather() // What could be gathered is still worth serving.
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(w, family)
	}
	_, _ = w.Write(m.ofEtcd(r.Context()))
}

// lastSum goes by the last scrape, which is at most usagePeriod old.
func (m *metrics) lastSum(name string) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.scraped.Sum(name, nil)
}

// ofEtcd returns nil while etcd does not answer.
func (m *metrics) ofEtcd(ctx context.Context) etcdlink.Metrics {
	f := m.agent.known()
	if f.run == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.scrapedAt) >= scrapeReuse || m.scrapedAt.Before(f.run.process.StartedAt) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), scrapeTimeout)
		defer cancel()
		began := time.Now()
		scraped, err := f.run.link.Metrics(ctx)
		if m.scraped, m.scrapedAt = scraped, began; err != nil {
			m.scraped, m.scrapedAt = nil, time.Now()
		}
	}
	return m.scraped
}
