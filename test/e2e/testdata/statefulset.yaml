# etcd as most charts run it: one StatefulSet that Kubernetes rolls, with no TLS.
# The benchmarks measure against it, and the adoption test takes it over.
apiVersion: v1
kind: Service
metadata:
  name: plain-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: plain}
---
apiVersion: v1
kind: Service
metadata:
  name: plain
spec:
  selector: {app: plain}
  ports:
    - port: 2379
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: plain
spec:
  replicas: 3
  serviceName: plain-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: plain}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
  template:
    metadata:
      labels: {app: plain}
    spec:
      enableServiceLinks: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: plain}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: etcd
          image: gcr.io/etcd-development/etcd:v3.7.4
          env:
            - name: ETCD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: PEERS, value: plain-peers.$(NAMESPACE).svc}
          command:
            - /usr/local/bin/etcd
            - --data-dir=/data/etcd
            - --listen-client-urls=http://[::]:2379
            - --listen-peer-urls=http://[::]:2380
            - --advertise-client-urls=http://$(ETCD_NAME).$(PEERS):2379
            - --initial-advertise-peer-urls=http://$(ETCD_NAME).$(PEERS):2380
            - --initial-cluster=plain-0=http://plain-0.$(PEERS):2380,plain-1=http://plain-1.$(PEERS):2380,plain-2=http://plain-2.$(PEERS):2380
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          readinessProbe:
            periodSeconds: 1
            httpGet: {path: /readyz, port: 2379}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
