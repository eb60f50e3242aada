# quorate hosts render -f three-zones.yaml --dir prod
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata: {name: main}
spec:
  etcd: {listeners: Split}
  hosts:
  - {address: 10.0.0.20, zone: a, dataDevice: /dev/disk/by-id/virtio-etcd}
  - {address: 10.0.1.20, zone: b, dataDevice: /dev/disk/by-id/virtio-etcd}
  - {address: 10.0.2.20, zone: c, dataDevice: /dev/disk/by-id/virtio-etcd}
