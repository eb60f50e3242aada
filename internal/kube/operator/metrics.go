package operator

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	controllermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/sys/version"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// metrics answers every scrape from the operator's memory.
type metrics struct {
	operator *operator
	registry *prometheus.Registry
	steps    *prometheus.CounterVec
}

func newMetrics(o *operator) *metrics {
	m := &metrics{operator: o, registry: prometheus.NewRegistry(), steps: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "quorate_operator_steps_total", Help: "Steps that this replica tried, by reason and by result: taken, refused or failed.",
	}, []string{"reason", "result"})}
	gauge := func(name, help string, labels prometheus.Labels, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "quorate_operator_" + name, Help: help, ConstLabels: labels}, value)
	}
	m.registry.MustRegister(m.steps,
		gauge("build_info", "Always 1.", prometheus.Labels{"version": version.Version}, func() float64 { return 1 }),
		gauge("leader", "1 if this replica holds the Lease.", nil, func() float64 {
			if _, leads := o.leadership.current(); leads {
				return 1
			}
			return 0
		}),
		gauge("rollouts", "Clusters whose rollout is under way, or has left a member down.", prometheus.Labels{"state": "rolling"},
			func() float64 { rolling, _, _ := o.countChores(); return float64(rolling) }),
		gauge("rollouts", "Clusters whose rollout is under way, or has left a member down.", prometheus.Labels{"state": "failed"},
			func() float64 { _, failed, _ := o.countChores(); return float64(failed) }),
		gauge("queued_clusters", "Clusters whose rollout or defragmentation waits for room.", nil,
			func() float64 { _, _, waiting := o.countChores(); return float64(waiting) }),
		gauge("collect_age_seconds", "Time since the last collection pass began.", nil, func() float64 { return time.Since(o.observer.LastPass()).Seconds() }),
	)
	return m
}

func (m *metrics) handler() http.Handler {
	gather := func() ([]*dto.MetricFamily, error) {
		own, err := prometheus.Gatherers{m.registry, controllermetrics.Registry}.Gather()
		clusters := newClusterGauges()
		for _, s := range m.operator.allStewards() {
			if status := s.status.Load(); status != nil {
				sightings, _ := m.operator.observer.Sightings(s.key)
				clusters.add(s.key, status, sightings, time.Now())
			}
		}
		return append(own, clusters.families()...), err
	}
	return promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (m *metrics) countStep(outcome coordinate.Outcome) {
	result := "taken"
	switch {
	case outcome.Decision.Step == nil:
		return
	case agentapi.IsRefusal(outcome.StepError):
		result = "refused"
	case outcome.StepError != nil:
		result = "failed"
	}
	m.steps.WithLabelValues(string(outcome.Decision.Reason), result).Inc()
}
