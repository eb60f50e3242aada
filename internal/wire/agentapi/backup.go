package agentapi

import (
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// The routes of backups and epochs.
var (
	Task       = Route[member.Task, member.TaskState]{"/v1/backup/task", 30 * time.Second}
	Supersede  = Route[member.SupersedeOrder, Done]{"/v1/epoch/end", 10 * time.Second}
	StartEpoch = Route[member.StartEpochOrder, Done]{"/v1/epoch/start", 20 * time.Second}
)
