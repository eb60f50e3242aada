package platform

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/plan"
)

// The reasons that only this platform has. docs/kubernetes.md explains each.
const (
	ReasonInvalidSpec         plan.Reason = "InvalidSpec"
	ReasonStorageTooSmall     plan.Reason = "StorageTooSmall"
	ReasonVolumeExpanding     plan.Reason = "VolumeExpanding"
	ReasonPodNotReady         plan.Reason = "PodNotReady"
	ReasonImageUnusable       plan.Reason = "ImageUnusable"
	ReasonCredentialsUnusable plan.Reason = "CredentialsUnusable"
	ReasonNameTaken           plan.Reason = "NameTaken"
	ReasonObjectRefused       plan.Reason = "ObjectRefused"
	ReasonAuthorityLost       plan.Reason = "AuthorityLost"
	ReasonLedgerDamaged       plan.Reason = "LedgerDamaged"
	ReasonRetrying            plan.Reason = "Retrying"
)

// A Notice is a wait or a stall whose cause the planner cannot see.
type Notice struct{ plan.Decision }

func (n *Notice) Error() string { return n.Message }

func stall(reason plan.Reason, format string, args ...any) *Notice {
	return &Notice{plan.Decision{Verdict: plan.Stall, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func wait(reason plan.Reason, format string, args ...any) *Notice {
	return &Notice{plan.Decision{Verdict: plan.Wait, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// NoticeOf says whether an error needs a person or may pass by itself.
func NoticeOf(err error) *Notice {
	if notice, ok := errors.AsType[*Notice](err); ok {
		return notice
	}
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return stall(ReasonObjectRefused, "%v; correct the spec, or what refuses it", err)
	}
	return wait(ReasonRetrying, "%v", err)
}

// note keeps the first of the gravest notices.
func (s *snapshot) note(err error) {
	if err == nil {
		return
	}
	if notice := NoticeOf(err); s.notice == nil || s.notice.Verdict == plan.Wait && notice.Verdict == plan.Stall {
		s.notice = notice
	}
}

// Conclude ends a pass. It adds to the outcome what the platform knows and the planner does not.
func (p *Platform) Conclude(outcome coordinate.Outcome) coordinate.Outcome {
	notice := p.last.notice
	p.last = nil
	if outcome.Decision.Verdict == plan.Settled && p.Recall != nil {
		p.Close() // Only steps use the pool's connections, and a fleet cannot afford to keep them.
	}
	if outcome.StepError != nil {
		if refused := NoticeOf(outcome.StepError); refused.Verdict == plan.Stall {
			outcome.Decision, outcome.StepError = refused.Decision, nil
			return outcome
		}
	}
	if notice != nil && overrides(notice, outcome.Decision) {
		outcome.Decision = notice.Decision
	}
	return outcome
}

func overrides(notice *Notice, decision plan.Decision) bool {
	return decision.Verdict == plan.Settled || decision.Verdict == plan.Wait && notice.Verdict == plan.Stall
}
