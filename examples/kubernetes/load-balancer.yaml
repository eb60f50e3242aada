# For clients outside Kubernetes, behind an internal load balancer on AWS.
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: main
spec:
  etcd: {listeners: Split}
  drainDelay: 45s # as long as the balancer takes to drop a target
  service:
    type: LoadBalancer
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-scheme: internal
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
  tls:
    extraNames: [etcd.example.com]
