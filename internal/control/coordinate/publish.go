package coordinate

import (
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Published is the outcome as a coordinator on hosts puts it in its agent's report, for Assess to read.
func (o Outcome) Published() *member.Decided {
	decided := &member.Decided{
		Basis: o.Survey.basis(), DownFor: map[member.Name]time.Duration{},
		Verdict: string(o.Decision.Verdict), Reason: string(o.Decision.Reason), Message: o.Decision.Message,
	}
	for _, home := range o.Survey.Observation.Homes {
		if home.DownFor > 0 {
			decided.DownFor[home.Name] = home.DownFor
		}
	}
	return decided
}

// Assess is the outcome for whoever only looks, and so has no use for its step.
//
// A published decision counts only if it was made on the very reports that the survey has, so it is
// never stale. Otherwise the coordinator has yet to catch up, or sees other members than this machine
// does, or there is none. The planner is then asked here, with the outages that a coordinator has timed.
func Assess(survey Survey) Outcome {
	seen, basis := &survey.Observation, survey.basis()
	seen.Homes = slices.Clone(seen.Homes)
	var stepError error
	for _, report := range seen.Reports() {
		if report == nil {
			continue
		}
		var failed error
		if report.StepError != "" {
			failed = errors.New(report.StepError)
			stepError = failed
		}
		decided := report.Decided
		if decided == nil {
			continue
		}
		if decided.Basis == basis {
			decision := plan.Decision{Verdict: plan.Verdict(decided.Verdict), Reason: plan.Reason(decided.Reason), Message: decided.Message}
			return Outcome{Survey: survey, Decision: decision, StepError: failed}
		}
		for i, home := range seen.Homes {
			if !home.Report.Healthy() {
				seen.Homes[i].DownFor = max(home.DownFor, decided.DownFor[home.Name])
			}
		}
	}
	outcome := Outcome{Survey: survey, Decision: plan.Next(survey.Spec, *seen)}
	if outcome.Decision.Step != nil {
		outcome.StepError = stepError
	}
	return outcome
}

// basis changes with the spec, with any agent's news, and when an agent stops or starts answering.
// A new copy of the hosts' record is news too.
func (s Survey) basis() member.Digest {
	sum := fnv.New64a()
	fmt.Fprintln(sum, s.Generation)
	for _, report := range s.Observation.Reports() {
		if report != nil {
			fmt.Fprintln(sum, report.Name, report.Sequence)
		}
	}
	return member.Digest(fmt.Sprintf("%x", sum.Sum64()))
}
