// Package forecast runs the planner forward over an imagined cluster in which every step succeeds.
// Like the planner, it has no clients, clocks or randomness.
package forecast

import (
	"fmt"

	"quorate.dev/quorate/internal/core/plan"
)

// MaxSteps bounds a forecast. Replacing seven members takes about sixty steps.
const MaxSteps = 300

// ReasonTooManySteps ends a forecast that was cut off at MaxSteps.
const ReasonTooManySteps plan.Reason = "TooManySteps"

// Outlook is what the planner would do if nothing else happened.
type Outlook struct {
	Steps []plan.Decision
	// End is the settled, wait or stall decision that follows the steps.
	End plan.Decision
	// After is what the cluster survives at the end.
	After plan.Resilience
}

// Forecast plans from an observation until there is no step to take. No time passes in it, so a sick
// member stays sick unless a step restarts or replaces it. The observation is left unchanged.
func Forecast(want plan.Spec, seen plan.Observation) Outlook {
	var outlook Outlook
	decision := plan.Next(want, seen)
	for ; decision.Step != nil && len(outlook.Steps) < MaxSteps; decision = plan.Next(want, seen) {
		outlook.Steps = append(outlook.Steps, decision)
		seen = Apply(seen, decision.Step)
		takeUpQuota(want, seen)
	}
	if decision.Step != nil {
		message := fmt.Sprintf("the forecast ends after %d steps, and more would follow", MaxSteps)
		decision = plan.Decision{Verdict: plan.Wait, Reason: ReasonTooManySteps, Message: message}
	}
	outlook.End, outlook.After = decision, plan.NewView(seen).Resilience()
	return outlook
}
