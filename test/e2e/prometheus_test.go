//go:build e2e && linux

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// The lab's client has a loopback of its own.
const prometheusAddress = "127.0.0.1:9090"

// monitoringObject is what the chart's PodMonitors and its PrometheusRule say.
type monitoringObject struct {
	Kind     string
	Metadata metav1.ObjectMeta
	Spec     struct {
		Groups              json.RawMessage
		NamespaceSelector   struct{ Any bool }
		Selector            metav1.LabelSelector
		PodMetricsEndpoints []struct {
			Port, Interval string
			HonorLabels    bool
			Relabelings    []struct {
				SourceLabels []string
				TargetLabel  string
			}
		}
	}
}

type object = map[string]any

var notInLabelNames = regexp.MustCompile(`\W`)

// discover writes the targets that Prometheus's own discovery would find, which Debian's build lacks.
func (m *monitoringObject) discover(ctx context.Context, path string) error {
	options := []client.ListOption{client.MatchingLabels(m.Spec.Selector.MatchLabels)}
	if !m.Spec.NamespaceSelector.Any {
		options = append(options, client.InNamespace(m.Metadata.Namespace))
	}
	var pods corev1.PodList
	if err := kube.List(ctx, &pods, options...); err != nil {
		return err
	}
	targets := []object{}
	for _, pod := range slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.PodIP == "" }) {
		for _, port := range pod.Spec.Containers[0].Ports {
			meta := object{"__meta_kubernetes_namespace": pod.Namespace, "__meta_kubernetes_pod_name": pod.Name, "__meta_kubernetes_pod_container_port_name": port.Name}
			for kind, pairs := range map[string]map[string]string{"label": pod.Labels, "annotation": pod.Annotations} {
				for key, value := range pairs {
					meta["__meta_kubernetes_pod_"+kind+"_"+notInLabelNames.ReplaceAllString(key, "_")] = value
				}
			}
			targets = append(targets, object{"targets": []string{net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(port.ContainerPort))}, "labels": meta})
		}
	}
	encoded, err := json.Marshal(targets)
	time.Sleep(time.Second)
	return errors.Join(err, os.WriteFile(path+".new", encoded, 0o600), os.Rename(path+".new", path))
}

// scrapeConfig stands in for the Prometheus Operator, which the lab does not have.
func (m *monitoringObject) scrapeConfig(targets string) object {
	endpoint := m.Spec.PodMetricsEndpoints[0]
	relabel := []object{
		{"source_labels": []string{"__meta_kubernetes_pod_container_port_name"}, "regex": endpoint.Port, "action": "keep"},
		{"source_labels": []string{"__meta_kubernetes_namespace"}, "target_label": "namespace"},
		{"source_labels": []string{"__meta_kubernetes_pod_name"}, "target_label": "pod"},
	}
	for _, rule := range endpoint.Relabelings {
		relabel = append(relabel, object{"source_labels": rule.SourceLabels, "target_label": rule.TargetLabel})
	}
	return object{
		"job_name": m.Metadata.Name, "scrape_interval": endpoint.Interval, "honor_labels": endpoint.HonorLabels,
		"file_sd_configs": []object{{"files": []string{targets}}}, "relabel_configs": relabel,
	}
}

// startPrometheus runs a real Prometheus on what the chart renders.
func startPrometheus(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, content object) string {
		encoded, err := yaml.Marshal(content)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), encoded, 0o600))
		return filepath.Join(dir, name)
	}
	var scrapes []object
	var rules []string
	rendered := run(t, "helm", "template", "quorate", chart, "--namespace", operatorNamespace, "--kube-version=1.34.0",
		"--show-only=templates/monitoring.yaml", "--set=monitoring.podMonitor=true,monitoring.alerts=true,monitoring.dashboard=true")
	for document := range strings.SplitSeq(rendered, "\n---\n") {
		var m monitoringObject
		switch must(t, yaml.Unmarshal([]byte(document), &m)); m.Kind {
		case "PodMonitor":
			targets := filepath.Join(dir, m.Metadata.Name+".json")
			meanwhile(t, func() error { return m.discover(t.Context(), targets) })
			scrapes = append(scrapes, m.scrapeConfig(targets))
		case "PrometheusRule":
			rules = append(rules, write("rules.yaml", object{"groups": m.Spec.Groups}))
		}
	}
	config := write("prometheus.yaml", object{"global": object{"evaluation_interval": "2s"}, "scrape_configs": scrapes, "rule_files": rules})
	run(t, "promtool", "check", "config", config)
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"),
		"--web.listen-address="+prometheusAddress, "--log.level=error")
	server.Stderr = t.Output()
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
}

// expectSeries passes if a query has at least one series now.
func expectSeries(t testing.TB, query string) error {
	body, err := fetch(t.Context(), "http://"+prometheusAddress+"/api/v1/query?query="+url.QueryEscape(query))
	if err != nil {
		return err
	}
	var answer struct {
		Data struct{ Result []json.RawMessage }
	}
	if err := json.Unmarshal([]byte(body), &answer); err != nil || len(answer.Data.Result) > 0 {
		return err
	}
	return fmt.Errorf("no series for %s", query)
}

type alertRule struct{ Alert, Expr string }

func alertRules(t testing.TB) (all []alertRule) {
	t.Helper()
	var rules struct{ Groups []struct{ Rules []alertRule } }
	must(t, yaml.Unmarshal([]byte(readFile(t, chart+"/files/alerts.yaml")), &rules))
	for _, group := range rules.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

// dashboardQueries has the query of every panel and variable, as Grafana would send it for the cluster.
func dashboardQueries(c *cluster) (queries []string) {
	c.t.Helper()
	dashboard := decode[struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}](c.t, readFile(c.t, chart+"/files/dashboard.json"))
	variables := strings.NewReplacer("$namespace", c.Namespace, "$cluster", c.Cluster, "$__rate_interval", "1m")
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, labelValues.ReplaceAllString(variables.Replace(variable.Query), `label_replace($1, "found", "yes", "$2", ".+") and on (found) label_replace(vector(1), "found", "yes", "", "")`))
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
