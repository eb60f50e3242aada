package plan

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// AdvanceRotation begins the next phase of a CA rotation, if the CAs are still at the stage that was reached.
type AdvanceRotation struct{ Reached member.Issuance }

func (AdvanceRotation) String() string { return "advance the CA rotation" }
func (AdvanceRotation) step()          {}

// Inherit gives a cluster that is yet to be founded the clients' CA and passwords of the one that was backed up.
type Inherit struct{ Inheritance member.Sealed }

func (Inherit) String() string { return "take up the clients' CA and passwords from the backups" }
func (Inherit) step()          {}

func (s *situation) inherit(inheritance member.Sealed) *Decision {
	if inheritance.Mark == "" || inheritance.Mark == s.seen.Rotation.Inherited {
		return nil
	}
	return act(Inherit{inheritance}, ReasonRestoring, "taking up the clients' CA and passwords, so that no client is turned away")
}

// awaitsInheritance holds a first start back, since etcd reads the CAs and the token key only when it starts.
func (s *situation) awaitsInheritance(seat Seat) bool {
	return s.seen.Rotation.Inherited != "" && !seat.Report.Certificates.Issuance.Reached(s.seen.Rotation.Issuance)
}

// Lags reports whether the member is not seen to use the certificates of a stage.
func (h Home) Lags(stage member.Issuance) bool {
	return h.Report == nil || !h.Report.Certificates.Issuance.Reached(stage) || h.Report.Certificates.Unloaded
}

// rotateCAs never runs ahead of a member: one that lagged by a phase would be cut off from the others.
func rotateCAs(s *situation) *Decision {
	rotation := s.seen.Rotation
	if rotation.Phase == "" {
		return nil
	}
	behind := filter(s.Seats, func(seat Seat) bool { return seat.Lags(rotation.Issuance) })
	switch {
	case slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.Voter() && !seat.Healthy() }):
		return nil
	case len(behind) > 0:
		return wait(ReasonRotating, "the CA rotation waits for %s to take up new certificates", joinNames(behind, seatName))
	case rotation.Phase == member.Trusting:
		return act(AdvanceRotation{rotation.Issuance}, ReasonRotating, "every member trusts both CAs, so certificates are issued from the new one")
	case rotation.Phase == member.Dropping:
		return act(AdvanceRotation{rotation.Issuance}, ReasonRotating, "no member trusts the old CA any more, so the rotation is complete")
	case rotation.NeedsConsent:
		return nil // The cluster is at rest meanwhile; the Certificates condition asks.
	}
	return act(AdvanceRotation{rotation.Issuance}, ReasonRotating, "dropping the old CA")
}
