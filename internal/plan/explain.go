package plan

import (
	"fmt"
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
	if seat.Report == nil {
		return wait(ReasonMemberLeaving, "waiting for %s to stop; its agent does not answer", seat.Name)
	}
	return wait(ReasonMemberLeaving, "waiting for %s to finish its turn", seat.Name)
}

func (s *situation) awaitHealth(seat Seat) *Decision {
	if seat.failing() {
		return stallOnFailure(seat)
	}
	if state := seat.State(); state == member.Starting || state == member.Bootstrapping || state == member.CatchingUp {
		return wait(ReasonMemberStarting, "waiting for %s to serve: it is %s", seat.Name, state)
	}
	return wait(ReasonMemberDown, "%s; no healthy member is stopped until it serves%s", seat.condition(), s.prospect(seat))
}

// prospect says what becomes of a voter that stays down.
func (s *situation) prospect(seat Seat) string {
	switch {
	case !seat.Voter() || seat.Retiring:
		return ""
	case s.want.HealAfter == 0 || s.onTrial(seat):
		return fmt.Sprintf(". If it is gone for good, run `quorate member replace %s`", seat.Name)
	}
	return fmt.Sprintf(". It is replaced once it has been down for %s", s.want.HealAfter)
}

func (s *situation) stallOnStranger() *Decision {
	for _, stranger := range s.Strangers {
		if !stranger.Learner {
			return stall(ReasonUnknownMember, "the voter %s (%s) is not managed by Quorate and counts as down; remove it with `etcdctl member remove %s`", stranger.ID, stranger.PeerURL, stranger.ID)
		}
	}
	return nil
}

func stallOnFailure(seat Seat) *Decision {
	switch {
	case seat.badTemplate():
		return stall(ReasonMemberFailed, "%s cannot start: %s. No other member is touched; correct or revert the spec", seat.Name, seat.Detail())
	case seat.Report == nil:
		return stall(ReasonUnplaceable, "%s cannot be placed: %s. Make room for it, correct the spec, or run `quorate member replace %[1]s` if its node is gone", seat.Name, strings.TrimSuffix(seat.Detail(), "."))
	case seat.Report.Fault == member.DiskFull:
		return stall(ReasonMemberFailed, "the disk of %s is full: %s. Free space or grow the disk; it then starts by itself", seat.Name, seat.Detail())
	case seat.Report.Fault == member.PortInUse:
		return stall(ReasonMemberFailed, "a port of %s is taken: %s. Stop the program that has it; the member then starts by itself", seat.Name, seat.Detail())
	}
	return stall(ReasonMemberFailed, "etcd keeps exiting on %s: %s. No other member is touched; read its log, and revert the spec if this began with a change", seat.Name, seat.Detail())
}
