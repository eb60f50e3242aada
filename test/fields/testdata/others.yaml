tls: {issuer: {name: one, kind: Issuer, group: cert-manager.io}}
secrets: [{name: one, namespace: one}]
restoreFrom: {url: "s3://one", secretDir: /one, time: "2026-01-01T00:00:00Z"}
standby: {from: {url: "s3://one", secretDir: /one}}
switchover: {id: one, action: Failover, epoch: 0, time: "2026-01-01T00:00:00Z"}
restore: {id: one, url: "s3://one", time: "2026-01-01T00:00:00Z"}
---
tls: {issuer: {name: two, kind: ClusterIssuer, group: example.com}}
secrets: [{name: two, namespace: two}]
restoreFrom: {url: "s3://two", secretDir: /two, time: "2026-01-02T00:00:00Z"}
standby: {from: {url: "s3://two", secretDir: /two}}
switchover: {id: two, action: Failover, epoch: 0, time: "2026-01-02T00:00:00Z"}
restore: {id: two, url: "s3://two", time: "2026-01-02T00:00:00Z"}
---
{}
