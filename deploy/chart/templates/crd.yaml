{{- if .Values.installCRD }}
{{ .Files.Get "files/quorate.dev_etcdclusters.yaml" }}
{{- end }}
