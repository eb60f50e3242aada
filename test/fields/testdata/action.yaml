switchover: {id: one, action: Demote}
---
switchover: {id: two, action: Failover, epoch: 1}
---
{}
