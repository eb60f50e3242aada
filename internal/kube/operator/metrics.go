package operator

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controllermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/version"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// The label is etcd_cluster because many fleets use "cluster" for the Kubernetes cluster.
func clusterDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("quorate_cluster_"+name, help, append([]string{"namespace", "etcd_cluster"}, labels...), nil)
}

var (
	conditionDesc = clusterDesc("condition", "A condition of the cluster: 1 if True, 0 if False, -1 if Unknown.", "condition", "reason")
	votersDesc    = clusterDesc("voters", "Voting members.")
	healthyDesc   = clusterDesc("healthy_voters", "Voting members that are healthy.")
	toleranceDesc = clusterDesc("fault_tolerance", "How many more members can fail with quorum kept.")
	memberDesc    = clusterDesc("member_info", "Always 1, for each member.", "member", "zone", "role", "state")
	ageDesc       = clusterDesc("member_report_age_seconds", "Time since the member's agent last answered.", "member")
	sizeDesc      = clusterDesc("member_database_bytes", "Size of the member's database file.", "member")
	quotaDesc     = clusterDesc("member_quota_bytes", "Size at which the member's database refuses writes.", "member")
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
	m.registry.MustRegister(m, m.steps,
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
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, controllermetrics.Registry}, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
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

// Describe implements prometheus.Collector.
func (*metrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{conditionDesc, votersDesc, healthyDesc, toleranceDesc, memberDesc, ageDesc, sizeDesc, quotaDesc} {
		descriptions <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(samples chan<- prometheus.Metric) {
	for _, s := range m.operator.allStewards() {
		if status := s.status.Load(); status != nil {
			sightings, _ := m.operator.observer.Sightings(s.key)
			collectCluster(samples, s.key, status, sightings, time.Now())
		}
	}
}

func collectCluster(samples chan<- prometheus.Metric, key clusterKey, status *v1alpha1.EtcdClusterStatus, sightings map[member.Name]observe.Sighting, now time.Time) {
	emit := func(desc *prometheus.Desc, value float64, labels ...string) {
		// An error means a label that is not UTF-8, which no Kubernetes name or state is.
		if sample, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, append([]string{key.Namespace, key.Name}, labels...)...); err == nil {
			samples <- sample
		}
	}
	values := map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1, metav1.ConditionFalse: 0, metav1.ConditionUnknown: -1}
	for _, condition := range status.Conditions {
		emit(conditionDesc, values[condition.Status], condition.Type, condition.Reason)
	}
	emit(votersDesc, float64(status.Replicas))
	emit(healthyDesc, float64(status.ReadyReplicas))
	emit(toleranceDesc, float64(status.FaultTolerance))
	for i := range status.Members {
		m := &status.Members[i]
		emit(memberDesc, 1, m.Name, m.Zone, string(m.Role), m.State)
		sighting := sightings[member.Name(m.Name)]
		if !sighting.At.IsZero() {
			emit(ageDesc, now.Sub(sighting.At).Seconds(), m.Name)
		}
		if report := sighting.Report; report != nil && report.DBSize > 0 {
			emit(sizeDesc, float64(report.DBSize), m.Name)
		}
		if report := sighting.Report; report != nil && report.Usage.QuotaBytes > 0 {
			emit(quotaDesc, float64(report.Usage.QuotaBytes), m.Name)
		}
	}
}
