package plan

import (
	"strings"

	"quorate.dev/quorate/internal/member"
)

func conditions(seats []Seat) string {
	phrases := make([]string, len(seats))
	for i, seat := range seats {
		phrases[i] = seat.condition()
	}
	return strings.Join(phrases, "; ")
}

func awaitLeaving(seat Seat) *Decision {
	if r := seat.Report; r != nil && r.Turn == member.TurnWanted && r.Detail != "" {
		return wait(ReasonMemberLeaving, "%s is %s", seat.Name, r.Detail)
	}
	return wait(ReasonMemberLeaving, "waiting for %s to finish its turn", seat.Name)
}

func awaitHealth(seat Seat) *Decision {
	if seat.failing() {
		return stallOnFailure(seat)
	}
	if state := seat.State(); state == member.Starting || state == member.Bootstrapping || state == member.CatchingUp {
		return wait(ReasonMemberStarting, "waiting for %s to serve: it is %s", seat.Name, state)
	}
	return wait(ReasonMemberDown, "%s; no healthy member is stopped until it serves", seat.condition())
}

func stallOnFailure(seat Seat) *Decision {
	switch {
	case seat.badTemplate():
		return stall(ReasonMemberFailed, "%s cannot start: %s. No other member is touched; correct or revert the spec", seat.Name, seat.Detail())
	case seat.Report == nil:
		return stall(ReasonUnplaceable, "%s cannot be placed: %s. Make room for it, or correct the spec", seat.Name, strings.TrimSuffix(seat.Detail(), "."))
	case seat.Report.Fault == member.DiskFull:
		return stall(ReasonMemberFailed, "the disk of %s is full: %s. Free space or grow the disk; it then starts by itself", seat.Name, seat.Detail())
	case seat.Report.Fault == member.PortInUse:
		return stall(ReasonMemberFailed, "a port of %s is taken: %s. Stop the program that has it; the member then starts by itself", seat.Name, seat.Detail())
	}
	return stall(ReasonMemberFailed, "etcd keeps exiting on %s: %s. No other member is touched; read its log, and revert the spec if this began with a change", seat.Name, seat.Detail())
}
