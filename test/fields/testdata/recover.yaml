restore: {id: one, recover: true, disk: main-0}
---
restore: {id: two, url: "s3://two", recover: false, disk: ""}
---
{}
