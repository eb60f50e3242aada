apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  etcd: {listeners: Split}
  auth:
    users:
      - name: vitess
        permissions: [{prefix: /vitess/}]
