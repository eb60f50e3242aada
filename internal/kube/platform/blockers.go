package platform

import (
	"errors"
	"fmt"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/plan"
)

// The reasons that only this platform has. docs/kubernetes.md explains each.
const (
	ReasonNoConsent           plan.Reason = "NoConsent"
	ReasonInvalidSpec         plan.Reason = "InvalidSpec"
	ReasonStorageTooSmall     plan.Reason = "StorageTooSmall"
	ReasonVolumeExpanding     plan.Reason = "VolumeExpanding"
	ReasonPodNotReady         plan.Reason = "PodNotReady"
	ReasonServiceOutOfDate    plan.Reason = "ServiceOutOfDate"
	ReasonImageUnusable       plan.Reason = "ImageUnusable"
	ReasonCredentialsUnusable plan.Reason = "CredentialsUnusable"
	ReasonNameTaken           plan.Reason = "NameTaken"
	ReasonObjectRefused       plan.Reason = "ObjectRefused"
	ReasonAuthorityLost       plan.Reason = "AuthorityLost"
	ReasonLedgerDamaged       plan.Reason = "LedgerDamaged"
	ReasonLedgerTooNew        plan.Reason = "LedgerTooNew"
	ReasonRetrying            plan.Reason = "Retrying"
)

func stall(reason plan.Reason, format string, args ...any) *plan.Blocker {
	return &plan.Blocker{Verdict: plan.Stall, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func wait(reason plan.Reason, format string, args ...any) *plan.Blocker {
	return &plan.Blocker{Verdict: plan.Wait, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// BlockerOf says whether an error needs a person or may pass by itself.
func BlockerOf(err error) *plan.Blocker {
	if blocker, ok := errors.AsType[*plan.Blocker](err); ok {
		return blocker
	}
	if refused(err) {
		return stall(ReasonObjectRefused, "%v; correct the spec, or what refuses it", err)
	}
	return wait(ReasonRetrying, "%v", err)
}

// note keeps an error, which may be nil, for the planner to weigh.
func (s *snapshot) note(err error) {
	if err != nil {
		s.blockers = append(s.blockers, *BlockerOf(err))
	}
}

// Conclude ends a pass, and lets go of what it has read. A step that Kubernetes will go on refusing until
// a person acts becomes a blocker.
func (p *Platform) Conclude(outcome coordinate.Outcome) coordinate.Outcome {
	p.last = nil
	if outcome.Decision.Verdict == plan.Settled && p.Recall != nil {
		p.Close() // Only steps use the pool's connections, and a fleet cannot afford to keep them.
	}
	if outcome.StepError != nil {
		if blocker := *BlockerOf(outcome.StepError); blocker.Verdict == plan.Stall {
			blocker.Holds, outcome.StepError = true, nil
			return outcome.Blocked(blocker)
		}
	}
	return outcome
}
