switchover: {id: one, action: Demote, store: first}
---
switchover: {id: two, action: Demote, store: second}
---
{}
