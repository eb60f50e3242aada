# The operator's image. Members copy their agent from it too.
image:
  repository: quorate.dev/quorate
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: [] # for the operator's pods; members use spec.image.pullSecrets

# One replica acts. All observe and serve metrics.
replicas: 2

# Run the clusters of only this namespace, with a Role in place of a ClusterRole. Empty is all.
watchNamespace: ""

# How often every member's figures are collected. Changes of state arrive at once.
collectPeriod: 15s

# How much of the fleet is changed at once. Healing is never held back. 0 is no limit.
limits:
  rollouts: 10
  restartsPerNode: 2
  defragmentations: 5
  defragmentationsPerNode: 1
  failedRollouts: 3 # once so many have left a member down, only healing and reverts begin

# Where etcd's images come from, unless a cluster says otherwise.
etcdRepository: gcr.io/etcd-development/etcd

# The cluster's DNS domain, for certificates. Empty finds it from the pod's search path.
clusterDomain: ""

# The user and group ID of members. 0 lets the platform choose, as OpenShift requires.
memberUser: 65532

# The names of cert-manager's ClusterIssuers that spec.tls.issuer may name, or ["*"]. Whoever can make an
# EtcdCluster then gets a CA under that issuer.
clusterIssuers: []

# Groups that may read the operator's Lease, by which `quorate status` tells that it has stopped.
# GKE refuses system:authenticated here.
leaseReaders: []

# The CRD, its admission policies, and tenants' rights to it. Turn this off for a second release in one
# Kubernetes cluster. Uninstalling keeps them.
installCRD: true

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}

priorityClassName: ""
nodeSelector: {}
tolerations: []
podLabels: {}
podAnnotations: {}

# How long a new replica runs beside the old ones in a rollout. Prometheus must find and scrape it
# meanwhile, so keep this 15 s above the scrape interval.
minReadySeconds: 30

monitoring:
  podMonitor: false # this and the next need the Prometheus Operator's CRDs
  alerts: false
  dashboard: false # a ConfigMap for Grafana's sidecar
  interval: 15s
  labels: {} # those by which your Prometheus selects PodMonitors and rules
