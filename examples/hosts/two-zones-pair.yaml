# quorate hosts render --pair -f two-zones-pair.yaml --dir prod
# These become two clusters of three. Each machine has a disk mounted at /var/lib/quorate.
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata: {name: main}
spec:
  etcd: {listeners: Split}
  hosts:
  - {name: east-1, address: east-1.example.com, zone: east}
  - {name: east-2, address: east-2.example.com, zone: east}
  - {name: east-3, address: east-3.example.com, zone: east}
  - {name: west-1, address: west-1.example.com, zone: west}
  - {name: west-2, address: west-2.example.com, zone: west}
  - {name: west-3, address: west-3.example.com, zone: west}
