storage: {size: 1Gi, className: local, whenDeleted: Delete}
resources:
  requests: {cpu: 50m, memory: 100Mi, ephemeral-storage: 10Mi}
  limits: {cpu: "1", memory: 500Mi, ephemeral-storage: 1Gi}
image: {repository: one.example/etcd, etcd: "one.example/etcd:v3.7.4", agent: "one.example/quorate:1", pullPolicy: IfNotPresent, pullSecrets: [{name: one}]}
service: {type: NodePort, annotations: {example.com/tier: one}}
selfHosted: true
shareNodes: true
leaveFirst: true
networkPolicy: {enabled: true, clients: [{podSelector: {matchLabels: {app: one}}}]}
podTemplate:
  metadata: {labels: {team: one}, annotations: {example.com/note: one}}
  spec: {dnsConfig: {options: [{name: ndots, value: "4"}]}}
---
storage: {size: 2Gi, className: fixed, whenDeleted: Retain}
resources:
  requests: {cpu: 60m, memory: 110Mi, ephemeral-storage: 20Mi}
  limits: {cpu: "2", memory: 600Mi, ephemeral-storage: 2Gi}
image: {repository: two.example/etcd, etcd: "two.example/etcd:v3.7.4", agent: "two.example/quorate:1", pullPolicy: Never, pullSecrets: [{name: two}]}
service: {type: LoadBalancer, annotations: {example.com/tier: two}}
selfHosted: false
shareNodes: false
leaveFirst: false
networkPolicy: {enabled: false, clients: [{podSelector: {matchLabels: {app: two}}}]}
podTemplate:
  metadata: {labels: {team: two}, annotations: {example.com/note: two}}
  spec: {dnsConfig: {options: [{name: ndots, value: "3"}]}}
---
{}
