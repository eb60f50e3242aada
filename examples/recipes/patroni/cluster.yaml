apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  auth:
    tokens: Simple # Patroni 3.0 does not log in again when a change of users has ended its JWT.
    users:
      - name: patroni
        credential: Password # Patroni uses etcd's HTTP gateway.
        permissions: [{prefix: /service/}]
  secrets:
    - {name: patroni-etcd, user: patroni}
