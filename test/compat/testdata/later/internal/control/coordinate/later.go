package coordinate

import (
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// `member drain --for` stands for a new option.
func To[In member.Order, Out any](name member.Name, route agentapi.Route[In, Out], order In) Letter {
	if drain, ok := any(&order).(*member.DrainOrder); ok {
		drain.Later = drain.For > 0
	}
	return ToOriginal(name, route, order)
}
