apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  etcd: {listeners: Split, quota: 8Gi}
  # Kamaji makes a user for each tenant, and never turns auth on.
  auth: {enabled: true}
  # Kamaji turns its API servers' compaction off.
  compaction: {keep: 5m}
  secrets:
    - name: kamaji-datastore
      keys:
        ca.crt: issuer.crt
        ca.key: issuer.key
        tls.crt: tls.crt
        tls.key: tls.key
