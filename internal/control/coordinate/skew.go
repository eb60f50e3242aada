package coordinate

import (
	"fmt"
	"strings"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// Outdated names the members whose agents answer, and lack what the subject needs. It is nil if there are none.
func (s Survey) Outdated(subject string, needs []member.Capability) *plan.Blocker {
	older := s.lacking(needs, true)
	if older == "" {
		return nil
	}
	return &plan.Blocker{Verdict: plan.Stall, Reason: plan.ReasonAgentsOutdated, Message: fmt.Sprintf(
		"%s needs a later release of Quorate's agent on %s. On Kubernetes run `quorate restart`; on hosts install the release and restart each agent",
		subject, older)}
}

// Require says why something cannot be taken into use yet: a *plan.Blocker if an agent is too old for
// it, and a refusal if one does not answer, and so might be.
func (s Survey) Require(subject string, needs []member.Capability) error {
	if outdated := s.Outdated(subject, needs); outdated != nil {
		return outdated
	}
	if silent := s.lacking(needs, false); silent != "" {
		return agentapi.Refuse("%s needs %v of every agent, and there is no answer from %s; try again when all answer", subject, needs, silent)
	}
	return nil
}

// Admit is the check on every order before it is sent. What the members' template already needs is
// asked only of the receiver, or a member that is down would keep its own successor from starting.
func (s Survey) Admit(to member.Name, order member.Order) error {
	const subject = "the order"
	needs := member.Needs(order)
	if err := s.Require(subject, member.Without(needs, member.Needs(s.Template))); err != nil && !member.ForOne(order) {
		return err
	}
	receiver, _ := s.Observation.Home(to)
	receiver.Name = to
	s.Observation.Homes = []plan.Home{receiver}
	return s.Require(subject, needs)
}

// Needs lists what the spec needs of the agents.
func (s Survey) Needs() []member.Capability { return member.Needs([]any{s.Spec, s.Template}) }

func (s Survey) lacking(needs []member.Capability, answering bool) string {
	var names []string
	for _, home := range s.Observation.Homes {
		if (home.Report != nil) == answering && len(home.Report.Lacks(needs)) > 0 {
			names = append(names, string(home.Name))
		}
	}
	return strings.Join(names, ", ")
}
