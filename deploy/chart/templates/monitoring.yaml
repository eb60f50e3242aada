{{- $name := include "quorate.name" . }}
{{- with .Values.monitoring }}
{{- if .podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson .labels }}
spec:
  selector:
    matchLabels:
      {{- include "quorate.labels" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .interval }}
      # Keeps the namespace of each cluster, in place of the operator's.
      honorLabels: true
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-members
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson .labels }}
spec:
  namespaceSelector:
    {{- with $.Values.watchNamespace }}
    matchNames: [{{ . | quote }}]
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/managed-by: quorate
      app.kubernetes.io/name: etcd
  podMetricsEndpoints:
    - port: probe
      interval: {{ .interval }}
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_annotation_quorate_dev_cluster_name], targetLabel: etcd_cluster}
        - {sourceLabels: [__meta_kubernetes_pod_label_quorate_dev_member], targetLabel: member}
{{- end }}
{{- if .alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson .labels }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    grafana_dashboard: "1"
data:
  quorate.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
