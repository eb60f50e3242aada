hosts: [{address: 10.0.10.10, name: one, zone: eu-west-1a}]
aws:
  vpcID: vpc-0123456789abcdef1
  vpcCIDR: 10.0.0.0/16
  instanceType: m7i.xlarge
  adminCIDRs: [10.0.0.50/32]
  subnets: [{zone: eu-west-1a, cidr: 10.0.0.0/24, id: subnet-0123456789abcdef1}]
  etcdSubnets: [{zone: eu-west-1a, cidr: 10.0.10.0/28, id: subnet-0123456789abcdef2}]
  hostedZone: {name: one.internal, id: Z0000001}
---
hosts: [{address: 10.0.11.10, name: two, zone: eu-west-1b}]
aws:
  vpcID: vpc-0123456789abcdef2
  vpcCIDR: 10.0.0.0/17
  instanceType: m7i.2xlarge
  adminCIDRs: [10.0.1.50/32]
  subnets: [{zone: eu-west-1b, cidr: 10.0.1.0/24, id: subnet-0123456789abcdef3}]
  etcdSubnets: [{zone: eu-west-1b, cidr: 10.0.11.0/28, id: subnet-0123456789abcdef4}]
  hostedZone: {name: two.internal, id: Z0000002}
---
aws: {subnets: [{zone: eu-west-1a, cidr: 10.0.0.0/24}]}
