# quorate aws render -f aws.yaml --dir prod > stack.yaml
# The stack makes the VPC and the subnets, and the three members are dealt over the zones.
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata: {name: main}
spec:
  etcd: {listeners: Split}
  replicas: 3
  storage: {size: 20Gi}
  aws:
    subnets:
    - {zone: eu-west-1a, cidr: 10.0.0.0/24}
    - {zone: eu-west-1b, cidr: 10.0.1.0/24}
    - {zone: eu-west-1c, cidr: 10.0.2.0/24}
    hostedZone: {name: etcd.internal}
