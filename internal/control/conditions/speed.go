package conditions

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/quorum"
)

// linkSettling is longer than the others take to notice that a member is back.
const linkSettling = 5 * time.Second

// measuring returns the members whose agents answer, and are of a release that measures.
func measuring(view plan.View) []plan.Seat {
	return slices.DeleteFunc(slices.Clone(view.Seats), func(seat plan.Seat) bool {
		return !seat.Member() || len(seat.Report.Lacks([]member.Capability{member.Paced})) > 0
	})
}

// responsiveCondition leaves Ready alone, so that a change can be waited for beside a slow member.
func responsiveCondition(survey coordinate.Survey, view plan.View) Condition {
	const kind = Responsive
	seats := measuring(view)
	var slow, strained, refusing []string
	for _, seat := range seats {
		r := seat.Report
		if r.IsSlow() {
			slow = append(slow, fmt.Sprintf("%s is slow: %s. %s", seat.Name, r.Slow, aboutSlow(survey.Spec, seat)))
		}
		if r.Strained > 0 {
			strained = append(strained, fmt.Sprintf("%s on %s", member.Rounded(r.Strained), seat.Name))
		}
		if r.RefusesAt > 0 {
			refusing = append(refusing, fmt.Sprintf("%s is at its limit of %d connections, and refuses more", seat.Name, r.RefusesAt))
		}
	}
	switch syncs := strings.Join(strained, ", "); {
	case len(seats) == 0:
		return unknown(kind, ReasonUnobserved, "no member says")
	case len(slow) > 0:
		return condition(kind, false, plan.ReasonMemberSlow, strings.Join(slow, ". "))
	case len(strained) >= quorum.Of(len(view.Tally)):
		return condition(kind, false, "AllSlow", "syncs take "+syncs+". No minority stands out, so nothing is moved; look at the storage that they share")
	case len(strained) > 0:
		return condition(kind, false, "SlowDisk", "syncs take "+syncs+". Nothing is moved until it can be compared with a quorum of others")
	case len(refusing) > 0:
		return condition(kind, false, "ConnectionLimit", strings.Join(refusing, "; ")+". Find the client that leaks them, or raise the agent's limit on open files")
	}
	return condition(kind, true, "KeepsPace", "no member is slow")
}

// aboutSlow says what has been done about a slow member, and what comes next.
func aboutSlow(spec plan.Spec, seat plan.Seat) string {
	r := seat.Report
	done := "It votes, and takes no clients"
	switch {
	case r.Tolerated:
		return "Nothing is done about it, since healing.slowMembers is Report"
	case r.State == member.Serving:
		done = "It keeps its clients until it has a turn to restart, and another member serves"
	case !r.Healthy():
		done = "It is " + string(r.State)
	}
	switch {
	case seat.Retiring:
		return done + "; it is being replaced"
	case r.Mending:
		return done + fmt.Sprintf("; it keeps pace again, and is trusted once that lasts, or at `quorate member resume %s`", seat.Name)
	case r.NeverFast:
		return done + "; it has never been fast, so another in its place may be no better"
	case spec.HealAfter > 0:
		return done + "; it is replaced if it stays slow for healing.after"
	}
	return done + fmt.Sprintf("; repair it, or run `quorate member replace %s`", seat.Name)
}

// connectedCondition speaks only of members that are seen to run. One that is down is in the other conditions.
func connectedCondition(view plan.View) Condition {
	const kind = Connected
	seats := measuring(view)
	var faults []string
	for i, a := range seats {
		for j, b := range seats {
			switch {
			case quorum.Cut(a.Report, b.Report):
				if i < j && !a.Report.PlainPeer && !b.Report.PlainPeer {
					faults = append(faults, fmt.Sprintf("%s and %s cannot reach each other", a.Name, b.Name))
				}
			case slices.Contains(a.Report.Unreached, b.Peer.ID) && listens(b, seats) && !b.Report.PlainPeer:
				faults = append(faults, fmt.Sprintf("%s cannot reach %s", a.Name, b.Name))
			}
		}
	}
	switch {
	case len(seats) == 0:
		return unknown(kind, ReasonUnobserved, "no member says")
	case len(faults) > 0:
		return condition(kind, false, "LinkDown", strings.Join(faults, "; ")+"; check the network and the firewalls on the raft port")
	}
	return condition(kind, true, "Connected", "the members that run reach each other")
}

// listens reports whether the member's raft port is known to work. One that only the leader cannot dial may be Isolated for that.
func listens(seat plan.Seat, seats []plan.Seat) bool {
	reaches := func(other plan.Seat) bool {
		return other.Name != seat.Name && other.Healthy() && !slices.Contains(other.Report.Unreached, seat.Peer.ID)
	}
	return seat.Report.HealthyFor >= linkSettling ||
		seat.State() == member.Isolated && seat.Report.LeaderFor >= linkSettling && slices.ContainsFunc(seats, reaches)
}
