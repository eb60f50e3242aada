apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "quorate.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quorate.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  minReadySeconds: {{ .Values.minReadySeconds }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "quorate.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "quorate.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "quorate.name" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
            - weight: 100
              podAffinityTerm:
                topologyKey: {{ . }}
                labelSelector:
                  matchLabels:
                    {{- include "quorate.labels" $ | nindent 20 }}
            {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "quorate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - {{ print "--agent-image=" (include "quorate.image" .) | quote }}
            - {{ print "--etcd-repository=" .Values.etcdRepository | quote }}
            - {{ print "--collect-period=" .Values.collectPeriod | quote }}
            - {{ print "--member-user=" (int64 .Values.memberUser) | quote }}
            - {{ print "--lease-name=" (include "quorate.name" .) | quote }}
            {{- with .Values.limits }}
            - {{ print "--max-rollouts=" (int64 .rollouts) | quote }}
            - {{ print "--max-restarts-per-node=" (int64 .restartsPerNode) | quote }}
            - {{ print "--max-defragmentations=" (int64 .defragmentations) | quote }}
            - {{ print "--max-defragmentations-per-node=" (int64 .defragmentationsPerNode) | quote }}
            - {{ print "--max-failed-rollouts=" (int64 .failedRollouts) | quote }}
            {{- end }}
            {{- with .Values.watchNamespace }}
            - {{ print "--watch-namespace=" . | quote }}
            {{- end }}
            {{- with .Values.clusterIssuers }}
            - {{ print "--cluster-issuers=" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.clusterDomain }}
            - {{ print "--cluster-domain=" . | quote }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          resources: {{ toJson .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
