# quorate aws render -f aws-existing-vpc.yaml --dir prod > stack.yaml
# The clients' subnets exist. The stack makes separate ones for etcd, with a member at each fixed address.
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata: {name: main}
spec:
  etcd: {listeners: Split}
  hosts:
  - address: 10.0.10.10
  - address: 10.0.11.10
  - address: 10.0.12.10
  aws:
    vpcID: vpc-0123456789abcdef0
    subnets:
    - {zone: eu-west-1a, cidr: 10.0.0.0/24}
    - {zone: eu-west-1b, cidr: 10.0.1.0/24}
    etcdSubnets:
    - {zone: eu-west-1a, cidr: 10.0.10.0/28}
    - {zone: eu-west-1b, cidr: 10.0.11.0/28}
    - {zone: eu-west-1c, cidr: 10.0.12.0/28}
    adminCIDRs: [10.0.0.50/32]
