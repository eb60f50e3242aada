apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  auth:
    users:
      - name: apisix
        credential: Password # APISIX uses etcd's HTTP gateway.
        permissions: [{prefix: /apisix}]
