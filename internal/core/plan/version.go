package plan

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/release"
)

// Downgrade has etcd prepare its data for an older minor version. A zero Minor cancels that.
type Downgrade struct {
	Leader member.Name
	Minor  int
}

func (s Downgrade) String() string {
	if s.Minor == 0 {
		return "end the downgrade"
	}
	return fmt.Sprintf("convert the data to 3.%d", s.Minor)
}

func (Downgrade) step() {}

// parseRelease is zero for a text that names no supported version.
func parseRelease(text string) release.Version {
	version, _ := release.ParseVersion(text)
	return version
}

func (s Seat) runs() release.Version {
	if s.Report == nil {
		return release.Version{}
	}
	return parseRelease(s.Report.Version)
}

func (s Seat) storesAbove(minor int) bool { return s.Report != nil && s.Report.StorageMinor > minor }

// steerVersion makes the changes of course that need no leader, so that reverting the spec unblocks any
// upgrade that has not been completed.
func steerVersion(s *situation) *Decision {
	progress := s.progress()
	switch {
	case s.want.Version == "" || s.seen.Founding == nil:
		return nil
	case progress.Version == "":
		return s.recordVersion()
	}
	want, now, from := parseRelease(s.want.Version), parseRelease(progress.Version), parseRelease(progress.From)
	if completed, ok := s.completedUpgrade(); ok {
		step := s.setProgress("switch to "+completed.String(), func(c *Progress) { c.Version, c.From = completed.String(), "" })
		return act(step, ReasonChangingVersion, "the data is already that of etcd 3.%d, so only a downgrade leads to %s", completed.Minor, now)
	}
	next := now.Toward(want)
	switch {
	case next == now:
		return nil
	case next.Minor == now.Minor:
		return s.turnTo(next, "changing etcd from %s to %s%s", now, next, onTheWay(next, want))
	case next.Minor == from.Minor && s.allCanTurnTo(next):
		return s.turnTo(next, "turning back from etcd %s to %s", now, next)
	case next.Minor > now.Minor && !s.Quorate() && s.refusesNewerData(now) && s.allCanTurnTo(next):
		return s.turnTo(next, "the data is already too new for etcd %s, so the members start on %s", now, next)
	}
	if stop := s.surerStop(now, want); stop != now {
		return s.turnTo(stop, "no member runs etcd %s, so the way to %s leads through %s", now, want, stop)
	}
	return nil
}

// surerStop replaces a release that an earlier spec named, and that no member has reached: it may not exist.
func (s *situation) surerStop(now, want release.Version) release.Version {
	running := filter(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.Running })
	if len(running) == 0 || slices.ContainsFunc(running, func(seat Seat) bool { return seat.runs() == now }) {
		return now
	}
	if seat, ok := first(running, func(seat Seat) bool { return seat.runs().Minor == now.Minor && !seat.belowFloorOf(want) }); ok {
		return seat.runs()
	}
	return now.Stop()
}

// completedUpgrade returns the release that the data needs, if that is a later minor than the one on record.
// etcd converts the data by itself, and may have done so just as the upgrade was turned back.
func (s *situation) completedUpgrade() (release.Version, bool) {
	now, from := parseRelease(s.progress().Version), parseRelease(s.progress().From)
	if seat, ok := first(s.Seats, func(seat Seat) bool {
		return seat.Healthy() && seat.runs().Minor > now.Minor && seat.storesAbove(now.Minor) && seat.Report.DowngradeMinor == 0
	}); ok {
		return seat.runs(), true
	}
	return from, from.Minor > now.Minor && s.refusesNewerData(now)
}

func (s *situation) refusesNewerData(now release.Version) bool {
	return slices.ContainsFunc(s.Seats, func(seat Seat) bool {
		return seat.Member() && seat.runs().Minor == now.Minor && seat.Report.Fault == member.NewerData
	})
}

func (s *situation) allCanTurnTo(next release.Version) bool {
	return !slices.ContainsFunc(s.Seats, func(seat Seat) bool { return seat.rulesOut(next) })
}

// rulesOut reports whether the member cannot go straight to the release.
func (s Seat) rulesOut(next release.Version) bool {
	return s.Member() && s.Report != nil && s.Report.Running && (s.storesAbove(next.Minor) || s.belowFloorOf(next))
}

func (s Seat) belowFloorOf(target release.Version) bool {
	runs := s.runs()
	return runs.Minor < target.Minor && runs.Toward(target).Minor == runs.Minor
}

// recordVersion takes the version from the members, since the spec may have changed while no record had it.
func (s *situation) recordVersion() *Decision {
	var newest release.Version
	for _, seat := range s.Seats {
		if seat.Healthy() && newest.Before(seat.runs()) {
			newest = seat.runs()
		}
	}
	if newest.Minor == 0 {
		return nil
	}
	if want := parseRelease(s.want.Version); want.Minor == newest.Minor {
		newest = want
	}
	return act(s.setProgress("record the version", func(c *Progress) { c.Version = newest.String() }), ReasonFounding, "recording that the members run etcd %s", newest)
}

func onTheWay(next, want release.Version) string {
	if next == want {
		return ""
	}
	return ", on the way to " + want.String()
}

func (s *situation) turnTo(next release.Version, format string, args ...any) *Decision {
	return act(s.setProgress("switch to "+next.String(), func(c *Progress) {
		if parseRelease(c.Version).Minor != next.Minor {
			c.From = c.Version
		}
		c.Version = next.String()
	}), ReasonChangingVersion, format, args...)
}

// changeMinor moves one minor at a time, and only from a cluster that is wholly on the last.
func changeMinor(s *situation) *Decision {
	progress := s.progress()
	want, now := parseRelease(s.want.Version), parseRelease(progress.Version)
	if target := s.Leader.Report.DowngradeMinor; target != 0 && target < min(now.Minor, want.Minor) {
		return act(Downgrade{Leader: s.Leader.Name}, ReasonChangingVersion, "the spec no longer asks for etcd 3.%d", target)
	}
	if !s.betweenMinors() {
		return nil
	}
	if blocked := s.checkAllOthersServe(Seat{}); blocked != nil {
		return blocked
	}
	if progress.From != "" {
		// etcd would end it by itself, unless it is told not to look.
		if s.Leader.Report.DowngradeMinor != 0 {
			return act(Downgrade{Leader: s.Leader.Name}, ReasonChangingVersion, "every member runs etcd %s, so the downgrade is over", now)
		}
		if blocked := s.awaitStorage(now.Minor); blocked != nil {
			return blocked
		}
		return act(s.setProgress("complete "+progress.Version, func(c *Progress) { c.From = "" }), ReasonChangingVersion, "every member runs etcd %s", now)
	}
	// No learner can start during a downgrade, and none is sure to follow an upgrade.
	if slices.ContainsFunc(s.Members, func(peer member.Peer) bool { return peer.Learner }) {
		return nil
	}
	next := now.Toward(want)
	if pending := s.snapshotFirst(fmt.Sprintf("before the change from etcd %s to 3.%d", now, next.Minor)); pending != nil && s.Leader.Report.DowngradeMinor == 0 {
		return pending
	}
	if next.Minor > now.Minor {
		// A downgrade that was called off may have converted the data.
		if blocked := s.awaitStorage(now.Minor); blocked != nil {
			return blocked
		}
		return s.turnTo(next, "upgrading etcd from %s to %s%s", now, next, onTheWay(next, want))
	}
	if s.Leader.Report.DowngradeMinor != next.Minor {
		return act(Downgrade{Leader: s.Leader.Name, Minor: next.Minor}, ReasonChangingVersion, "etcd prepares for the downgrade to %s", next)
	}
	if blocked := s.awaitStorage(next.Minor); blocked != nil {
		return blocked
	}
	return s.turnTo(next, "downgrading etcd from %s to %s%s", now, next, onTheWay(next, want))
}

// betweenMinors reports whether the members have reached one release, and a change of minor is to be
// completed or begun.
func (s *situation) betweenMinors() bool {
	progress := s.progress()
	want, now := parseRelease(s.want.Version), parseRelease(progress.Version)
	if progress.Version == "" || progress.From == "" && want.Minor == now.Minor {
		return false
	}
	return !slices.ContainsFunc(s.Seats, func(seat Seat) bool {
		return seat.Member() && (seat.runs().Minor != now.Minor || seat.belowFloorOf(want))
	})
}

// awaitStorage waits for etcd, which converts its data some seconds after its members agree on a version.
func (s *situation) awaitStorage(minor int) *Decision {
	behind := filter(s.Seats, func(seat Seat) bool {
		return seat.Healthy() && (seat.Report.StorageMinor != minor || seat.Report.Converting)
	})
	if len(behind) == 0 {
		return nil
	}
	return wait(ReasonChangingVersion, "waiting for etcd to convert the data of %s to 3.%d", joinNames(behind, seatName), minor)
}

// checkStorage waits while the member's data is too new or too old for the release that it is to get.
func (s *situation) checkStorage(seat Seat) *Decision {
	now, stored := parseRelease(s.progress().Version).Minor, seat.Report.StorageMinor
	if now == 0 || stored == 0 || stored == now || stored == now-1 {
		return nil
	}
	return wait(ReasonChangingVersion, "waiting for etcd to convert the data of %s from 3.%d, which etcd 3.%d cannot take", seat.Name, stored, now)
}

// noReturn warns of the restart after which the old binaries can no longer read the data.
func (s *situation) noReturn(seat Seat) string {
	now := parseRelease(s.progress().Version).Minor
	old := filter(s.Seats, func(other Seat) bool { return other.Voter() && other.runs().Minor < now })
	if s.progress().From == "" || len(old) != 1 || old[0].Name != seat.Name {
		return ""
	}
	return fmt.Sprintf("; this is the point of no return, after which only a downgrade leads back to 3.%d", seat.runs().Minor)
}

// notingStop explains a failure on a release that the spec does not name.
func (s *situation) notingStop(decision Decision) Decision {
	now, want := parseRelease(s.progress().Version), parseRelease(s.want.Version)
	if decision.Reason == ReasonMemberFailed && now.Minor != 0 && now.Minor != want.Minor && slices.ContainsFunc(s.Seats, Seat.rejectsSpec) {
		decision.Message += fmt.Sprintf(". Members run etcd %s on the way to %s; if that release is at fault, first set spec.version to another of 3.%d", now, want, now.Minor)
	}
	return decision
}

// Path lists the releases that members run on their way to the target, which comes last. The record may be nil.
func (f *ClusterRecord) Path(target string) []string {
	if f == nil || f.Progress.Version == "" || f.Progress.Version == target {
		return []string{target}
	}
	var path []string
	for _, stop := range parseRelease(f.Progress.Version).Path(parseRelease(target)) {
		path = append(path, stop.String())
	}
	return path
}
