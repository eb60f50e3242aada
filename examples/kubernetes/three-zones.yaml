# Five members in three zones, on a pool of nodes, open only to one application.
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  replicas: 5
  etcd:
    listeners: Split
    quota: 4Gi
    flags:
      snapshot-count: 20000
      enable-pprof: false
  storage: {size: 20Gi, className: fast}
  resources:
    requests: {cpu: 1, memory: 4Gi}
    limits: {memory: 8Gi}
  placement:
    zones: [eu-west-1a, eu-west-1b, eu-west-1c]
    leaderZone: eu-west-1a
  networkPolicy:
    enabled: true
    clients:
      - podSelector:
          matchLabels: {app: shop}
  podTemplate:
    spec:
      nodeSelector: {pool: storage}
      tolerations:
        - {key: pool, value: storage, effect: NoSchedule}
