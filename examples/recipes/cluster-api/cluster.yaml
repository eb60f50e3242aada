apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  etcd: {listeners: Split, quota: 8Gi}
  compaction: {enabled: false} # The API server compacts.
  service: {type: LoadBalancer}
  secrets:
    - name: workload-etcd
      labels: {cluster.x-k8s.io/cluster-name: workload}
      keys: {tls.crt: ca.crt}
    - name: workload-apiserver-etcd-client
      labels: {cluster.x-k8s.io/cluster-name: workload}
      keys: {tls.crt: tls.crt, tls.key: tls.key}
      copied: true # The machines' copies are never renewed.
