# Three etcd members that pass the restricted Pod Security level, one to a zone.
apiVersion: v1
kind: Service
metadata:
  name: peer
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: etcd
---
apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  ipFamilyPolicy: PreferDualStack
  selector:
    app: etcd
  ports:
    - port: 2379
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: etcd
spec:
  minAvailable: 2
  selector:
    matchLabels:
      app: etcd
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
spec:
  replicas: 3
  serviceName: peer
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: etcd
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
  template:
    metadata:
      labels:
        app: etcd
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 2
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels:
              app: etcd
      securityContext:
        runAsNonRoot: true
        runAsUser: 54321
        fsGroup: 54321
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: etcd
          image: gcr.io/etcd-development/etcd:v3.7.4
          env:
            - name: ETCD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: NS
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          command:
            - /usr/local/bin/etcd
            - --data-dir=/data/etcd
            - --listen-client-urls=http://[::]:2379
            - --listen-peer-urls=http://[::]:2380
            - --advertise-client-urls=http://$(ETCD_NAME).peer.$(NS):2379
            - --initial-advertise-peer-urls=http://$(ETCD_NAME).peer.$(NS):2380
            - --initial-cluster=etcd-0=http://etcd-0.peer.$(NS):2380,etcd-1=http://etcd-1.peer.$(NS):2380,etcd-2=http://etcd-2.peer.$(NS):2380
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 256Mi
          readinessProbe:
            periodSeconds: 1
            failureThreshold: 1
            httpGet:
              path: /readyz
              port: 2379
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
