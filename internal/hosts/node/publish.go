package node

import (
	"context"
	"slices"
	"time"

	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// transitionsRoute gives an agent the conditions' times, so that they outlive the one that coordinates.
// They are not in the record, which cannot be written without a majority and costs every host an fsync.
var transitionsRoute = agentapi.Route[[]member.Transition, agentapi.Done]{Path: "/v1/transitions", Timeout: time.Second}

// publish puts a decision in this agent's report. That wakes nobody, or the coordinator would never rest.
func (n *Node) publish(decided *member.Decided, stepError error) {
	var text string
	if stepError != nil {
		text = stepError.Error()
	}
	n.agent.Note(func(notes *member.HostNotes) {
		if text != "" && text != notes.StepError && !agentapi.IsRefusal(stepError) {
			n.log.Warn("the step was not taken", "error", stepError)
		}
		notes.Decided, notes.StepError = decided, text
	})
}

// shareTransitions dates the conditions, and tells each agent that holds other times. No step waits for
// that: one that is missed is told again after the next pass.
func (n *Node) shareTransitions(ctx context.Context, outcome coordinate.Outcome) {
	seen, now := outcome.Survey.Observation, time.Now()
	var transitions []member.Transition
	if conditions.Kept(seen) {
		transitions = conditions.Date(conditions.Of(outcome, now), conditions.Remembered(seen), now)
	}
	n.agent.Note(func(notes *member.HostNotes) { notes.Transitions = transitions })
	for _, r := range seen.Reports() {
		if r != nil && r.Name != n.config.Name && !slices.EqualFunc(r.Transitions, transitions, member.Transition.Equal) {
			go func() { _ = agentapi.Send(ctx, outcome.Survey.Agents[r.Name], transitionsRoute, transitions) }()
		}
	}
}

func (n *Node) takeTransitions(_ context.Context, transitions []member.Transition) error {
	// Beside the leader, these are a predecessor's last words, and this agent may know better by now.
	if self := n.agent.Report(); !self.Leads() || self.Transitions == nil {
		n.agent.Note(func(notes *member.HostNotes) { notes.Transitions = transitions })
	}
	return nil
}
