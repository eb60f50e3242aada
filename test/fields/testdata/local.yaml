replicas: 3
restartedAt: first
drainDelay: 100ms
etcd: {quota: 64Mi, listeners: Split, prefixMetrics: 10, flags: {snapshot-count: 20000}}
tls: {extraNames: [one.example.com]}
placement: {zones: [a], majorityZone: a, leaderZone: a}
healing: {enabled: false, after: 5m, slowMembers: Report}
compaction: {enabled: false, keep: 10m}
defragmentation: {enabled: false, minFree: 10Mi, window: "02:00-03:00"}
auth:
  enabled: true
  users: [{name: one, credential: Certificate, passwordVersion: 1, permissions: [{prefix: /one/, access: Read}], keys: [{key: a, rangeEnd: b, access: Read}]}]
  tokens: Simple
secrets: [{name: one, user: one, keys: {a: tls.crt}, labels: {a: one}, copied: true}]
backup:
  url: file://$DIR/one
  secretDir: $DIR/one-secrets
  interval: 1s
  snapshotEvery: 1h
  verifyEvery: 2h
  retention: {age: 24h, count: 2}
  second: {url: "file://$DIR/one-second", secretDir: $DIR/one-secrets, retention: {age: 25h, count: 3}}
  recipients: [age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p]
---
replicas: 1
restartedAt: second
drainDelay: 200ms
etcd: {quota: 128Mi, listeners: Shared, prefixMetrics: 20, flags: {snapshot-count: 30000}}
tls: {extraNames: [two.example.com]}
placement: {zones: [a, b], majorityZone: b, leaderZone: b}
healing: {enabled: true, after: 6m, slowMembers: Act}
compaction: {enabled: true, keep: 20m}
defragmentation: {enabled: true, minFree: 20Mi, window: "Sun 03:00-04:00"}
auth:
  enabled: false
  users: [{name: two, credential: Password, passwordVersion: 2, permissions: [{prefix: /two/, access: Write}], keys: [{key: c, rangeEnd: d, access: Write}]}]
  tokens: JWT
secrets: [{name: two, user: two, keys: {b: password}, labels: {b: two}, copied: false}]
backup:
  url: file://$DIR/two
  secretDir: $DIR/two-secrets
  interval: 2s
  snapshotEvery: 2h
  verifyEvery: 3h
  retention: {age: 48h, count: 3}
  second: {url: "file://$DIR/two-second", secretDir: $DIR/two-secrets, retention: {age: 49h, count: 4}}
  recipients: [age1lggyhqrw2nlhcxprm67z43rta597azn8gknawjehu9d9dl0jq3yqqvfafg]
---
{}
