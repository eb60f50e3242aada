apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  etcd: {listeners: Split}
  service: {type: LoadBalancer}
  secrets:
    - name: cilium-etcd-secrets
      namespace: kube-system
      keys:
        etcd-client-ca.crt: ca.crt
        etcd-client.crt: tls.crt
        etcd-client.key: tls.key
