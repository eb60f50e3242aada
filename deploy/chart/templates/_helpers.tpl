{{- define "quorate.name" -}}
{{ .Release.Name | trunc 45 | trimSuffix "-" }}-operator
{{- end }}

{{/* For objects outside a namespace, so that releases of one name do not collide. */}}
{{- define "quorate.globalName" -}}
{{ .Release.Namespace }}:{{ include "quorate.name" . }}
{{- end }}

{{- define "quorate.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Clusters' NetworkPolicies admit the operator by the first of these. */}}
{{- define "quorate.labels" -}}
app.kubernetes.io/name: quorate-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "quorate.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "quorate.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
