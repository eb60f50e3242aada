package summary

import (
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// The warnings that the command line acts on.
const (
	AuthByHand       = "AuthByHand"
	PlaintextClients = "PlaintextClients"
)

// namedAddresses is how many a message has room for.
const namedAddresses = 5

// Warned returns the warning that has the reason, if the status has one.
func Warned(status v1alpha1.EtcdClusterStatus, reason string) (v1alpha1.Warning, bool) {
	if i := slices.IndexFunc(status.Warnings, func(w v1alpha1.Warning) bool { return w.Reason == reason }); i >= 0 {
		return status.Warnings[i], true
	}
	return v1alpha1.Warning{}, false
}

// findings are the warnings that only a look at etcd can give.
func findings(survey coordinate.Survey, view plan.View) (warnings []v1alpha1.Warning) {
	founding, want := survey.Observation.Founding, survey.Spec.Auth
	if view.Leader == nil || founding == nil {
		return nil
	}
	report, settled := view.Leader.Report, founding.Progress.Users == want.Digest()
	switch auth := report.Tenancy; {
	case !settled:
	case auth.Auth == member.AuthOn && !want.Enabled:
		warnings = append(warnings, v1alpha1.Warning{Reason: AuthByHand, Message: "auth is on, and not by the spec, so Quorate leaves etcd's users alone. " + rootUnderSpec(survey.Template)})
	case auth.Auth == member.AuthOff && want.Enabled:
		warnings = append(warnings, v1alpha1.Warning{Reason: "AuthOffByHand", Message: "auth has been turned off by hand, so every client has every key; run `etcdctl auth enable`"})
	case auth.Auth == member.AuthOff && auth.SeveralUsers && len(want.Users) < 2:
		warnings = append(warnings, v1alpha1.Warning{Reason: "SharedWithoutAuth", Message: "etcd has several users and auth is off, so each can read and write the keys of all; set spec.auth.enabled to true"})
	}
	if report.Uncompacted {
		warnings = append(warnings, v1alpha1.Warning{Reason: "NobodyCompacts", Message: "history piles up and no client is seen to compact it, so the quota will fill; remove spec.compaction.enabled: false"})
	}
	return warnings
}

func rootUnderSpec(template member.Template) string {
	if template.OnlyTLS() {
		return "Set spec.auth.enabled to true to say so"
	}
	return "Quorate does not know root's password, and spec.auth.enabled: true would replace it with one of its own"
}

// notePlaintext counts who still comes without TLS.
func notePlaintext(status *v1alpha1.EtcdClusterStatus, survey coordinate.Survey, view plan.View) {
	if !survey.Template.AlsoPlain {
		return
	}
	var addresses []string
	connections := 0
	for _, seat := range view.Seats {
		if seat.Report == nil || seat.Drift == plan.NeedsRestart {
			status.Warnings = append(status.Warnings, v1alpha1.Warning{Reason: PlaintextClients, Message: fmt.Sprintf("clients without TLS are not counted until %s answers and is up to date", seat.Name)})
			return
		}
		addresses, connections = append(addresses, seat.Report.Plaintext.Addresses...), connections+seat.Report.Plaintext.Connections
	}
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	message := "no client has come without TLS in the last 5 minutes, and any still may; set spec.tls.client to Mutual to end that"
	if count := len(addresses); count > 0 {
		if count > namedAddresses {
			addresses = append(addresses[:namedAddresses:namedAddresses], fmt.Sprintf("and %d more", count-namedAddresses))
		}
		message = fmt.Sprintf("in the last 5 minutes clients have come without TLS from %s (open connections: %d)", strings.Join(addresses, ", "), connections)
		status.PlaintextClients = new(int32(count))
	} else {
		status.PlaintextClients = new(int32(0))
	}
	status.Warnings = append(status.Warnings, v1alpha1.Warning{Reason: PlaintextClients, Message: message})
}
