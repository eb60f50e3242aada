package conditions

import (
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/pki"
)

// ExpiryWarning is how near its end a certificate is a problem. Quorate renews its own months earlier.
const ExpiryWarning = 30 * 24 * time.Hour

// RotationReport says how far new certificates have come, and whether no more happens without a person.
func RotationReport(seen plan.Observation) (message string, atRest bool) {
	rotation := seen.Rotation
	behind := slices.IndexFunc(seen.Homes, func(h plan.Home) bool { return h.Lags(rotation.Issuance) })
	switch {
	case behind >= 0 && rotation.Phase == "":
		return fmt.Sprintf("the current certificates are not yet seen on %s", seen.Homes[behind].Name), false
	case rotation.Phase == "":
		return "every member has the current certificates, and no CA rotation is in progress", true
	case behind < 0 && rotation.Phase == member.Reissuing && rotation.NeedsConsent:
		return "both CAs are trusted; once every client has loaded its new ca.crt, tls.crt and tls.key, run `quorate certs rotate --finish`", true
	case behind >= 0:
		return fmt.Sprintf("the CA rotation is in the phase %s, and waits for %s", rotation.Phase, seen.Homes[behind].Name), false
	}
	return fmt.Sprintf("the CA rotation is in the phase %s", rotation.Phase), false
}

func certificatesCondition(seen plan.Observation, now time.Time) Condition {
	const kind = CertificatesCurrent
	var first time.Time
	var whose string
	for _, home := range seen.Homes {
		for i := 0; home.Report != nil && i < len(pki.Inspected); i++ {
			if expiry, has := home.Report.Certificates.Expiries[pki.Inspected[i]]; has && (first.IsZero() || expiry.Before(first)) {
				first, whose = expiry, fmt.Sprintf("%s of %s", pki.Inspected[i], home.Name)
			}
		}
	}
	date := first.UTC().Format(time.DateOnly)
	switch message, atRest := RotationReport(seen); {
	case first.IsZero():
		return unknown(kind, ReasonUnobserved, "no member says")
	case first.Sub(now) < ExpiryWarning:
		return condition(kind, false, "Expiring", fmt.Sprintf("%s ends on %s; renew the CA in spec.tls if there is one, and its root, and otherwise see why it was not renewed", whose, date))
	case seen.Rotation.Phase != "" && atRest:
		return condition(kind, false, "AwaitingClients", message)
	case seen.Rotation.Phase != "":
		return condition(kind, false, plan.ReasonRotating, message)
	}
	return condition(kind, true, "Current", "no certificate of a member ends before "+date)
}
