apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  etcd: {listeners: Split, quota: 4Gi}
  auth:
    users:
      - name: milvus
        permissions: [{prefix: milvus/}]
