# For clients outside Kubernetes, behind an internal load balancer on AWS. It needs the AWS Load Balancer Controller.
# Label the namespace elbv2.k8s.aws/pod-readiness-gate-inject=enabled, so that a rollout waits for each new target.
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
      service.beta.kubernetes.io/aws-load-balancer-type: external # no other controller may take it
      service.beta.kubernetes.io/aws-load-balancer-scheme: internal
      service.beta.kubernetes.io/aws-load-balancer-internal: "true" # the same, for one that does
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
  tls:
    extraNames: [etcd.example.com]
