switchover: {id: one, action: Promote, token: demoted.0123456789ab.0.0123456789ab.7.abcdefgh}
---
switchover: {id: two, action: Promote, token: demoted.0123456789ab.1.ba9876543210.9.abcdefgh}
---
{}
