package conditions

import (
	"cmp"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/quorum"
)

func standbyConditions(survey coordinate.Survey, view plan.View) []Condition {
	foremost, found := view.Foremost()
	if !found {
		const why = "no member that answers follows a store"
		return []Condition{unknown(Promotable, ReasonUnobserved, why), unknown(PrimaryHeard, ReasonUnobserved, why)}
	}
	return []Condition{promotableCondition(survey, view, foremost.Report.Standby), heardCondition(foremost.Report.Standby)}
}

func promotableCondition(survey coordinate.Survey, view plan.View, r *member.StandbyReport) Condition {
	const kind = Promotable
	sound := 0
	var tooNew error
	for _, seat := range view.Followers() {
		tooNew = cmp.Or(tooNew, survey.Spec.TooNew(seat.Report.Standby))
		if own := seat.Report.Standby; (own.HasCopy || own.Resting) && own.Problem.Reason == "" {
			sound++
		}
	}
	counts := fmt.Sprintf("%d of %d members have a sound copy", sound, len(view.Seats))
	switch {
	case r.Problem.Reason != "":
		return condition(kind, false, plan.Reason(r.Problem.Reason), r.Problem.Message)
	case sound < quorum.Of(len(view.Seats)):
		return condition(kind, false, "TooFewCopies", counts)
	case tooNew != nil:
		return condition(kind, false, "VersionTooOld", tooNew.Error())
	case !r.HasCredentials:
		return condition(kind, false, "NoCredentials", "the backups do not hold the clients' CA and passwords, and the primary could not be fenced; set backup.recipients there")
	}
	return condition(kind, true, "Promotable", counts)
}

func heardCondition(r *member.StandbyReport) Condition {
	// An idle primary and an active one are one reason, so that the status does not change with every write.
	switch r.Pulse {
	case member.PulseActive, member.PulseIdle:
		return condition(PrimaryHeard, true, "Heard", "the primary writes to a store that the standby reads")
	case member.PulseDemoted:
		return condition(PrimaryHeard, false, "Demoted", "the primary has been demoted, so no site serves until one is promoted with its token")
	case member.PulseSilent:
		return condition(PrimaryHeard, false, "Silent", "the primary has written nothing since "+r.HeardAt.UTC().Format(time.RFC3339)+": it is down, or its backups are")
	case member.PulseUnknown:
	}
	return condition(PrimaryHeard, false, "Unknown", cmp.Or(r.Unread, "no store has the primary's backups"))
}
