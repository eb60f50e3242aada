package plan

import (
	"fmt"
	"strings"

	"quorate.dev/quorate/internal/core/member"
)

// Decision is one step, or the reason for taking none.
type Decision struct {
	Verdict Verdict
	// Step is nil unless Verdict is Act.
	Step   Step
	Reason Reason
	// Message is a sentence for whoever is on call.
	Message string
	// Chore is set if the step could wait for other clusters.
	Chore Chore
	// Queued is the Observation's, where a fleet has added to that.
	Queued map[ChoreKind]string
}

// Verdict is the kind of a Decision.
type Verdict string

// The kinds of decision.
const (
	Settled Verdict = "settled" // the cluster matches its spec
	Act     Verdict = "next"    // take Step
	Wait    Verdict = "wait"    // expected to pass by itself
	Stall   Verdict = "stall"   // needs a person; Message names the remedy
)

// Reason is a stable token for status, events and metrics.
type Reason string

// The reasons. docs/operations.md explains each wait and stall.
const (
	ReasonSettled          Reason = "Settled"
	ReasonPaused           Reason = "Paused"
	ReasonScaledToZero     Reason = "ScaledToZero"
	ReasonWaking           Reason = "Waking"
	ReasonFounding         Reason = "Founding"
	ReasonForeignData      Reason = "ForeignData"
	ReasonNoQuorum         Reason = "NoQuorum"
	ReasonDataLost         Reason = "DataLost"
	ReasonQuorumAtRisk     Reason = "QuorumAtRisk"
	ReasonMemberLeaving    Reason = "MemberLeaving"
	ReasonMemberStarting   Reason = "MemberStarting"
	ReasonMemberDown       Reason = "MemberDown"
	ReasonMemberSlow       Reason = "MemberSlow"
	ReasonMemberFailed     Reason = "MemberFailed"
	ReasonFlagsUnfit       Reason = "FlagsUnfit"
	ReasonAwaitingRoom     Reason = "AwaitingRoom"
	ReasonUnplaceable      Reason = "Unplaceable"
	ReasonUnknownMember    Reason = "UnknownMember"
	ReasonOutdatedDown     Reason = "OutdatedDown"
	ReasonOutdatedSick     Reason = "OutdatedSick"
	ReasonOutdatedFollower Reason = "OutdatedFollower"
	ReasonOutdatedLeader   Reason = "OutdatedLeader"
	ReasonResizing         Reason = "Resizing"
	ReasonHealing          Reason = "Healing"
	ReasonJoining          Reason = "Joining"
	ReasonLearnerStuck     Reason = "LearnerStuck"
	ReasonRetiring         Reason = "Retiring"
	ReasonLeaderPlacement  Reason = "LeaderPlacement"
	ReasonChangingVersion  Reason = "ChangingVersion"
	ReasonDefragmenting    Reason = "Defragmenting"
	ReasonOutOfSpace       Reason = "OutOfSpace"
	ReasonQuotaFull        Reason = "QuotaFull"
	ReasonDataDiverged     Reason = "DataDiverged"
	ReasonComparing        Reason = "Comparing"
	ReasonAuthStillOn      Reason = "AuthStillOn"
	ReasonRotating         Reason = "Rotating"
	ReasonUpdatingUsers    Reason = "UpdatingUsers"
	ReasonAgentsOutdated   Reason = "AgentsOutdated"
	ReasonAdopting         Reason = "Adopting"
	ReasonAdoptionBlocked  Reason = "AdoptionBlocked"
	ReasonAdoptionHeld     Reason = "AdoptionHeld"
)

func (d Decision) String() string {
	switch {
	case d.Verdict == Settled:
		return string(Settled)
	case d.Step != nil: // A decision that a coordinator has published has only its message.
		return fmt.Sprintf("%s: %s (%s)", d.Verdict, d.Step, d.Reason)
	}
	return fmt.Sprintf("%s: %s (%s)", d.Verdict, d.Message, d.Reason)
}

func act(step Step, reason Reason, format string, args ...any) *Decision {
	return &Decision{Verdict: Act, Step: step, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func wait(reason Reason, format string, args ...any) *Decision {
	return &Decision{Verdict: Wait, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func stall(reason Reason, format string, args ...any) *Decision {
	return &Decision{Verdict: Stall, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func joinNames[T any](items []T, name func(T) member.Name) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = string(name(item))
	}
	return strings.Join(names, ", ")
}
