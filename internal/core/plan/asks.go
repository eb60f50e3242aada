package plan

import (
	"errors"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// CanStop says why stopping a member now could cost quorum or every client. Unlike a turn, it makes no exception for
// one or two voters, since whoever asks wants to know whether the cluster stays up.
func (v View) CanStop(name member.Name) error {
	seat, _ := first(v.Seats, func(seat Seat) bool { return seat.Name == name })
	if !v.Quorate() {
		return errors.New("the cluster has no quorum")
	}
	if other, ok := first(v.Seats, func(other Seat) bool { return other.Name != name && other.Voter() && other.leaving() }); ok {
		return fmt.Errorf("%s is leaving", other.Name)
	}
	others := filter(v.Seats, func(other Seat) bool { return other.Name != name && other.Healthy() })
	if need := quorum.Of(len(v.Tally)); seat.Voter() && len(others) < need {
		return fmt.Errorf("stopping %s leaves %d of %d voters healthy, and a quorum is %d", name, len(others), len(v.Tally), need)
	}
	if seat.Report.Leads() {
		if err := quorum.CheckSuccession(seat.Report, reportsOf(others), len(v.Tally)); err != nil {
			return err
		}
	}
	if seat.State() == member.Serving && !slices.ContainsFunc(others, func(other Seat) bool { return other.State() == member.Serving }) {
		return fmt.Errorf("%s is the last member that serves clients; resume another first", name)
	}
	return nil
}

// CanDrain says why a member must not be drained by hand.
func (v View) CanDrain(name member.Name) error {
	seat, _ := first(v.Seats, func(seat Seat) bool { return seat.Name == name })
	_, another := first(v.Seats, func(other Seat) bool { return other.Name != name && other.State() == member.Serving })
	switch {
	case !seat.Member():
		return errors.New("it has not joined the cluster")
	case seat.State() != member.Serving:
		return nil
	case !another:
		return errors.New("it is the last member that serves clients; resume or repair another first")
	case len(v.Tally) > 2 && v.Tally.CheckStop(seat.Peer.ID) != nil:
		return fmt.Errorf("a drain restarts etcd once, and %w; repair the other members first", v.Tally.CheckStop(seat.Peer.ID))
	}
	return nil
}
