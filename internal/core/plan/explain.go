package plan

import (
	"fmt"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// peerSearchLimit is how long an updated member may look for its peers before the update is suspected.
const peerSearchLimit = 2 * time.Minute

// brief writes ten minutes as 10m, as the spec does.
func brief(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func (s *situation) whoIsDown() string {
	seat, ok := first(s.Seats, func(seat Seat) bool { return seat.Voter() && !seat.Healthy() })
	if !ok {
		return ""
	}
	return ": " + seat.condition() + s.prospect(seat)
}

func conditions(seats []Seat) string {
	phrases := make([]string, len(seats))
	for i, seat := range seats {
		phrases[i] = seat.condition()
	}
	return strings.Join(phrases, "; ")
}

func awaitLeaving(seat Seat) *Decision {
	if seat.defragmenting() {
		return wait(ReasonDefragmenting, "%s is being defragmented, and takes no clients meanwhile", seat.Name)
	}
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
	if seat.State() == member.Bootstrapping && seat.DownFor >= peerSearchLimit && s.onTrial(seat) {
		return stall(ReasonMemberFailed, "%s has not found its peers since it was updated. No other member is touched; check its network and its log, or revert the spec", seat.Name)
	}
	if r := seat.Report; r.IsSlow() && r.Running && seat.DownFor >= passingTrouble {
		return wait(ReasonMemberSlow, "%s is too slow to carry a quorum, so no other member is stopped: %s. `quorate member replace %[1]s` moves it", seat.Name, r.Slow)
	}
	if state := seat.State(); state == member.Starting || state == member.Bootstrapping || state == member.CatchingUp {
		return wait(ReasonMemberStarting, "waiting for %s to serve: it is %s", seat.Name, state)
	}
	if seat.podStarting() {
		return wait(ReasonMemberStarting, "waiting for %s to serve: %s", seat.Name, seat.Problem.Message)
	}
	return wait(ReasonMemberDown, "%s; no healthy member is stopped until it serves%s", seat.condition(), s.prospect(seat))
}

// prospect says what becomes of a voter that stays down.
func (s *situation) prospect(seat Seat) string {
	switch {
	case !seat.Voter() || seat.Retiring || seat.podStarting():
		return ""
	case s.want.HealAfter == 0 || s.onTrial(seat):
		return fmt.Sprintf(". If it is gone for good, run `quorate member replace %s`", seat.Name)
	}
	return fmt.Sprintf(". It is replaced once it has been down for %s", brief(s.want.HealAfter))
}

func (s *situation) stallOnStranger() *Decision {
	if seat, ok := first(s.Seats, Seat.misaddressed); ok {
		return stall(ReasonUnknownMember, "etcd lists %s at %s, where its peers cannot reach it; put that right with `etcdctl member update %s --peer-urls=%s`",
			seat.Name, seat.Peer.PeerURL, seat.Peer.ID, seat.Address.PeerURL())
	}
	for _, stranger := range s.Strangers {
		if !stranger.Learner {
			return stall(ReasonUnknownMember, "the voter %s (%s) is not managed by Quorate and counts as down; remove it with `etcdctl member remove %s`", stranger.ID, stranger.PeerURL, stranger.ID)
		}
	}
	return nil
}

func stallOnFailure(seat Seat) *Decision {
	switch {
	case seat.Report == nil && seat.badTemplate() && seat.Problem.Passing: // The platform may only be slow.
		return wait(ReasonMemberStarting, "waiting for %s to serve: %s", seat.Name, seat.Detail())
	case seat.badTemplate():
		return stall(ReasonMemberFailed, "%s cannot start: %s. No other member is touched; correct or revert the spec", seat.Name, seat.Detail())
	case seat.Report == nil && seat.Problem.Passing:
		return wait(ReasonAwaitingRoom, "%s waits for a node or a volume, which a cloud may take minutes to bring: %s", seat.Name, strings.TrimSuffix(seat.Detail(), "."))
	case seat.Report == nil && seat.Problem.Kind == Stuck:
		return stall(ReasonUnplaceable, "%s does not start on its node: %s. Correct spec.storage or the node; `quorate member replace %[1]s` tries another volume", seat.Name, strings.TrimSuffix(seat.Detail(), "."))
	case seat.Report == nil && seat.Problem.Kind == Crowded:
		return stall(ReasonUnplaceable, "%s cannot be placed: %s. Add a node, or correct the spec", seat.Name, strings.TrimSuffix(seat.Detail(), "."))
	case seat.Report == nil:
		return stall(ReasonUnplaceable, "%s cannot be placed: %s. Make room for it, correct the spec, or run `quorate member replace %[1]s` if its node is gone", seat.Name, strings.TrimSuffix(seat.Detail(), "."))
	case seat.Report.Fault == member.NewerData:
		return stall(ReasonMemberFailed, "the data of %s is of a later minor version than etcd %s. Set spec.version to the release that wrote it; a downgrade can begin from there", seat.Name, seat.Report.Version)
	case seat.Report.Fault == member.DiskFull:
		return stall(ReasonMemberFailed, "the disk of %s is full: %s. Free space or grow the disk; it then starts by itself", seat.Name, seat.Detail())
	case seat.Report.Detail == member.NoneToJoin:
		return stall(ReasonMemberFailed, "%s reaches no healthy member to join. Check the network and the names between the members; it then starts by itself", seat.Name)
	case seat.Report.Fault == member.PortInUse:
		return stall(ReasonMemberFailed, "a port of %s is taken: %s. Stop the program that has it; the member then starts by itself", seat.Name, seat.Detail())
	}
	return stall(ReasonMemberFailed, "etcd keeps exiting on %s: %s. No other member is touched; read its log, and revert the spec if this began with a change", seat.Name, seat.Detail())
}
