// Package conditions derives a cluster's conditions, for the operator, the command line and the hosts'
// coordinator alike. That coordinator is part of the agent, so nothing here imports Kubernetes.
package conditions

import (
	"fmt"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// The types of condition, which the API exports under the same names.
const (
	Ready               member.ConditionType = "Ready"
	Reconciling         member.ConditionType = "Reconciling"
	Stalled             member.ConditionType = "Stalled"
	Quorate             member.ConditionType = "Quorate"
	ZoneResilient       member.ConditionType = "ZoneResilient"
	Responsive          member.ConditionType = "Responsive"
	Connected           member.ConditionType = "Connected"
	SpaceAvailable      member.ConditionType = "SpaceAvailable"
	CertificatesCurrent member.ConditionType = "CertificatesCurrent"
	BackedUp            member.ConditionType = "BackedUp"
	SecondBackedUp      member.ConditionType = "SecondBackedUp"
	BackupVerified      member.ConditionType = "BackupVerified"
	Promotable          member.ConditionType = "Promotable"
	PrimaryHeard        member.ConditionType = "PrimaryHeard"
	Forked              member.ConditionType = "Forked"
)

// ReasonUnobserved marks a condition as Unknown: nothing could be seen.
const ReasonUnobserved = "Unobserved"

// Condition is one claim about a cluster. Date gives it its time.
type Condition struct {
	member.Transition
	Reason  plan.Reason
	Message string
}

// Of returns every condition of a cluster that has been surveyed.
func Of(outcome coordinate.Outcome, now time.Time) []Condition {
	survey, decision := outcome.Survey, outcome.Decision
	view := plan.NewView(survey.Observation)
	quorate := quorateCondition(survey, view)
	ready := member.TruthOf(decision.Verdict == plan.Settled)
	switch {
	case quorate.Status == member.Unknown && decision.Verdict != plan.Stall:
		ready = member.Unknown
	case (quorate.Status == member.True || quorate.Reason == plan.ReasonStandby) && decision.Reason == plan.ReasonPaused:
		// A pause hides whatever else the planner would say.
		unpaused := survey.Spec
		unpaused.Paused = false
		ready = member.TruthOf(plan.Next(unpaused, survey.Observation).Verdict == plan.Settled)
	}
	if outcome.StepError != nil {
		decision.Message = fmt.Sprintf("%s (not yet: %v)", decision.Message, outcome.StepError)
	}
	all := append(Progress(decision, ready),
		quorate, zoneCondition(view, quorate), spaceCondition(view), certificatesCondition(survey.Observation, now),
		responsiveCondition(survey, view), connectedCondition(view))
	if survey.Observation.Founding.IsStandby() {
		return append(all, standbyConditions(survey, view)...)
	}
	return append(all, backupConditions(survey, view)...)
}

// Unobserved returns the conditions of a cluster that cannot be surveyed, for the reason in the decision.
func Unobserved(why plan.Decision) []Condition {
	all := Progress(why, member.Unknown)
	for _, kind := range []member.ConditionType{Quorate, ZoneResilient, SpaceAvailable, CertificatesCurrent, Responsive, Connected} {
		all = append(all, unknown(kind, why.Reason, why.Message))
	}
	return all
}

// Progress is the one source of the three conditions that kstatus reads. A wait is progress and not
// failure, except for a pause, in which nothing will move.
func Progress(decision plan.Decision, ready member.Truth) []Condition {
	reason, message := decision.Reason, decision.Message
	working := decision.Verdict == plan.Act || decision.Verdict == plan.Wait && reason != plan.ReasonPaused
	return []Condition{
		{member.Transition{Type: Ready, Status: ready}, reason, message},
		condition(Reconciling, working, reason, message),
		condition(Stalled, decision.Verdict == plan.Stall, reason, message),
	}
}

func condition(kind member.ConditionType, holds bool, reason plan.Reason, message string) Condition {
	return Condition{member.Transition{Type: kind, Status: member.TruthOf(holds)}, reason, message}
}

func unknown(kind member.ConditionType, reason plan.Reason, message string) Condition {
	return Condition{member.Transition{Type: kind, Status: member.Unknown}, reason, message}
}
