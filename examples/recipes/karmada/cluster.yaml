apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  etcd: {listeners: Split, quota: 8Gi}
  compaction: {enabled: false} # The API server compacts.
