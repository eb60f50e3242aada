restore: {id: one, recover: true}
---
restore: {id: two, url: "s3://two", recover: false}
---
{}
