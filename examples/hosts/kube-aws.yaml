# quorate aws render -f kube-aws.yaml --dir prod > stack.yaml
# A cluster.yaml in the style of kube-aws. The keys that are not about etcd are ignored.
clusterName: main
externalDNSName: kubernetes.example.com
keyName: operations
region: eu-west-1
workerCount: 6
subnets:
- {availabilityZone: eu-west-1a, instanceCIDR: 10.0.0.0/24}
- {availabilityZone: eu-west-1b, instanceCIDR: 10.0.1.0/24}
- {availabilityZone: eu-west-1c, instanceCIDR: 10.0.2.0/24}
etcdIPs: [10.0.0.20, 10.0.1.20, 10.0.2.20]
