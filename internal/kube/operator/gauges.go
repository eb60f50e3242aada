package operator

import (
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/observe"
)

// clusterGauges are one scrape's samples of all clusters. A registry would copy, check and sort the labels of each, which
// for a fleet is a fifth of the operator's work.
type clusterGauges struct {
	condition, voters, healthy, tolerance, member, age, size, quota *dto.MetricFamily
	// pairs are shared among the samples.
	pairs map[[2]string]*dto.LabelPair
}

func newClusterGauges() *clusterGauges {
	family := func(name, help string) *dto.MetricFamily {
		return &dto.MetricFamily{Name: new("quorate_cluster_" + name), Help: &help, Type: dto.MetricType_GAUGE.Enum()}
	}
	return &clusterGauges{
		condition: family("condition", "A condition of the cluster: 1 if True, 0 if False, -1 if Unknown."),
		voters:    family("voters", "Voting members."),
		healthy:   family("healthy_voters", "Voting members that are healthy."),
		tolerance: family("fault_tolerance", "How many more members can fail with quorum kept."),
		member:    family("member_info", "Always 1, for each member."),
		age:       family("member_report_age_seconds", "Time since the member's agent last answered."),
		size:      family("member_database_bytes", "Size of the member's database file."),
		quota:     family("member_quota_bytes", "Size at which the member's database refuses writes."),
		pairs:     map[[2]string]*dto.LabelPair{},
	}
}

// families leaves out the empty ones, which the encoder refuses.
func (g *clusterGauges) families() []*dto.MetricFamily {
	return slices.DeleteFunc([]*dto.MetricFamily{g.condition, g.voters, g.healthy, g.tolerance, g.member, g.age, g.size, g.quota},
		func(family *dto.MetricFamily) bool { return len(family.GetMetric()) == 0 })
}

func (g *clusterGauges) label(name, value string) *dto.LabelPair {
	key := [2]string{name, value}
	if g.pairs[key] == nil {
		g.pairs[key] = &dto.LabelPair{Name: new(name), Value: new(strings.ToValidUTF8(value, ""))}
	}
	return g.pairs[key]
}

// sample takes labels in the order of their names.
func sample(family *dto.MetricFamily, value float64, labels ...*dto.LabelPair) {
	family.Metric = append(family.Metric, &dto.Metric{Label: labels, Gauge: &dto.Gauge{Value: &value}})
}

func (g *clusterGauges) add(key clusterKey, status *v1alpha1.EtcdClusterStatus, sightings map[member.Name]observe.Sighting, now time.Time) {
	// The label is etcd_cluster because many fleets use "cluster" for the Kubernetes cluster.
	cluster, namespace := g.label("etcd_cluster", key.Name), g.label("namespace", key.Namespace)
	values := map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1, metav1.ConditionFalse: 0, metav1.ConditionUnknown: -1}
	for _, condition := range status.Conditions {
		sample(g.condition, values[condition.Status], g.label("condition", condition.Type), cluster, namespace, g.label("reason", condition.Reason))
	}
	sample(g.voters, float64(status.Replicas), cluster, namespace)
	sample(g.healthy, float64(status.ReadyReplicas), cluster, namespace)
	sample(g.tolerance, float64(status.FaultTolerance), cluster, namespace)
	for i := range status.Members {
		m := &status.Members[i]
		name := g.label("member", m.Name)
		sample(g.member, 1, cluster, name, namespace, g.label("role", string(m.Role)), g.label("state", m.State), g.label("zone", m.Zone))
		sighting := sightings[member.Name(m.Name)]
		if !sighting.At.IsZero() {
			sample(g.age, now.Sub(sighting.At).Seconds(), cluster, name, namespace)
		}
		if report := sighting.Report; report != nil && report.DBSize > 0 {
			sample(g.size, float64(report.DBSize), cluster, name, namespace)
		}
		if report := sighting.Report; report != nil && report.Usage.QuotaBytes > 0 {
			sample(g.quota, float64(report.Usage.QuotaBytes), cluster, name, namespace)
		}
	}
}
