version: 3.5.36
paused: true
tls: {client: Disabled, ca: one}
adopt: {mode: DryRun, endpoints: ["http://127.0.0.1:1"], credentials: one}
backup: {url: "s3://one", secretName: one}
restoreFrom: {url: "s3://one", secretName: one, revision: 1, unchecked: true, as: {id: one, kind: Copy}, credentials: Inherit}
restore: {id: one, url: "s3://one", revision: 1, recover: false, unchecked: true}
---
version: 3.6.17
paused: false
tls: {client: Mutual, ca: two}
adopt: {mode: Join, endpoints: ["http://127.0.0.1:2"], credentials: two}
backup: {url: "s3://two", secretName: two}
restoreFrom: {url: "s3://two", secretName: two, revision: 2, unchecked: false, as: {id: two, kind: Successor}, credentials: Fresh}
restore: {id: two, url: "s3://two", revision: 2, unchecked: false}
---
{}
