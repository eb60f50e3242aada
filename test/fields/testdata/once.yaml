version: 3.5.36
paused: true
tls: {client: Disabled, ca: one}
adopt: {mode: DryRun, endpoints: ["http://127.0.0.1:1"], credentials: one}
backup: {url: "s3://one", secretName: one, second: {url: "s3://one/second", secretName: one-second}}
standby: {delay: 1h, from: {url: "s3://one/other", secretName: one-other}}
switchover: {id: one, action: Failover, epoch: 1, revision: 1}
restoreFrom: {url: "s3://one", secretName: one, revision: 1, unchecked: true, as: {id: one, kind: Copy}, credentials: Inherit}
restore: {id: one, url: "s3://one", revision: 1, recover: false, unchecked: true}
---
version: 3.6.17
paused: false
tls: {client: Mutual, ca: two}
adopt: {mode: Join, endpoints: ["http://127.0.0.1:2"], credentials: two}
backup: {url: "s3://two", secretName: two, second: {url: "s3://two/second", secretName: two-second}}
standby: {delay: 2h, from: {url: "s3://two/other", secretName: two-other}}
switchover: {id: two, action: Failover, epoch: 2, revision: 2}
restoreFrom: {url: "s3://two", secretName: two, revision: 2, unchecked: false, as: {id: two, kind: Successor}, credentials: Fresh}
restore: {id: two, url: "s3://two", revision: 2, unchecked: false}
---
{}
