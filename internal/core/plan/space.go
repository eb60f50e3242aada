package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/window"
)

const (
	// A defragmentation moves a member's clients, so routine ones are spaced out. Churn would refill the file anyway.
	routinePause = 6 * time.Hour
	urgentPause  = 10 * time.Minute
	// fruitlessPause spaces out the attempts on a database that live data fills.
	fruitlessPause = time.Minute
)

// Defragmentation says when members are defragmented.
type Defragmentation struct {
	// MinFree is the least that is worth freeing. Zero is never, unless etcd refuses writes.
	MinFree int64         `json:"minFree,omitempty"`
	Window  window.Window `json:"window,omitempty"`
}

// Defragment takes a member out of service, shrinks its database, and puts it back.
type Defragment struct {
	Name member.Name
	ID   member.ID
	// Compact first drops all history.
	Compact bool
}

// Disarm clears every alarm of one kind.
type Disarm struct {
	Leader member.Name
	Alarm  string
}

func (s Defragment) String() string { return "defragment " + string(s.Name) }
func (s Disarm) String() string     { return "disarm " + s.Alarm }
func (Defragment) step()            {}
func (Disarm) step()                {}

func (s *situation) alarmed(alarm string) bool {
	return slices.Contains(s.Leader.Report.Alarms, alarm)
}

func nearlyFull(size, quota int64) bool { return size >= quota/10*9 }

// checkQuota holds back a restart that lowers a member's quota to its file's size, and so stops every write.
func (s *situation) checkQuota(seat Seat) *Decision {
	switch r, quota := seat.Report, s.want.Quota; {
	case quota == 0 || quota >= r.Quota || !nearlyFull(r.DBSize, quota):
		return nil
	case nearlyFull(r.DBSizeInUse, quota):
		return stall(ReasonQuotaFull, "not lowering the quota of %s to %s: keys and their history take %s, and etcd would refuse writes. Raise spec.etcd.quota, or delete keys and run `quorate defrag --compact`",
			seat.Name, member.Size(quota), member.Size(r.DBSizeInUse))
	default:
		return stall(ReasonQuotaFull, "not lowering the quota of %s to %s: its file takes %s, and etcd would refuse writes. `quorate defrag` shrinks it to about %s",
			seat.Name, member.Size(quota), member.Size(r.DBSize), member.Size(r.DBSizeInUse))
	}
}

// repairSpace answers NOSPACE with no regard to the window: writes are failing already.
func repairSpace(s *situation) *Decision {
	if !s.alarmed(member.AlarmNoSpace) {
		return nil
	}
	if decision := s.defragment(mayHoldHistory, true, "etcd is out of space, so %s is compacted and defragmented"); decision != nil {
		return decision
	}
	seat, full := first(s.Seats, func(seat Seat) bool { return seat.Healthy() && nearlyFull(seat.Report.DBSize, seat.Report.Quota) })
	switch leaver, leaving := first(s.Seats, Seat.leaving); {
	case leaving: // It may be on its way to being defragmented, and would raise the alarm again.
		return awaitLeaving(leaver)
	case !full:
		return act(Disarm{s.Leader.Name, member.AlarmNoSpace}, ReasonOutOfSpace, "every member has room again, so writes may go on")
	case slices.ContainsFunc(s.Seats, Seat.outdated):
		return nil // The quota may be on its way up.
	case seat.Report.Defragmented.Error != "":
		return stall(ReasonOutOfSpace, "etcd refuses writes, and %s could not be defragmented: %s. It is tried again", seat.Name, seat.Report.Defragmented.Error)
	}
	since := ""
	if last := seat.Report.Defragmented.Revision; last > 0 && last < seat.Report.StoreRevision {
		since = ". Some have been deleted since, which counts at the next compaction, within a minute"
	}
	return stall(ReasonQuotaFull, "etcd refuses writes: live data fills %s of its %s quota, even after compaction.%s Raise spec.etcd.quota, or delete keys%s",
		member.Size(seat.Report.DBSize), member.Size(seat.Report.Quota), s.whatGrew(), since)
}

func (s *situation) whatGrew() string {
	seat, known := first(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.Grown.Prefix != "" })
	if !known {
		return ""
	}
	return fmt.Sprintf(" What grew last is %s, which holds %s; see `quorate usage` and `quorate clients`.", seat.Report.Grown.Prefix, member.Size(seat.Report.Grown.Bytes))
}

// mayHoldHistory cannot go by the size in use, which counts history too.
func mayHoldHistory(r *member.Report) bool {
	last := r.Defragmented
	switch {
	case r.DBSize < r.Quota/2 || last.Revision >= r.StoreRevision && last.Error == "":
		return false
	case last.Error != "" || nearlyFull(last.Size, r.Quota):
		return r.CheckedAt.Sub(last.At) >= fruitlessPause
	}
	return nearlyFull(r.DBSize, r.Quota) || r.DBSize > last.Size+r.Quota/10
}

func defragmentRoutinely(s *situation) *Decision {
	want := s.want.Defragmentation
	if seat, ok := first(s.Seats, Seat.defragmenting); ok {
		return awaitLeaving(seat)
	}
	if want.MinFree == 0 || s.alarmed(member.AlarmNoSpace) || !want.Window.Open(s.Leader.Report.CheckedAt) {
		return nil
	}
	decision := s.defragment(func(r *member.Report) bool {
		free, since := r.DBSize-r.DBSizeInUse, r.CheckedAt.Sub(r.Defragmented.At)
		if r.DBSize >= r.Quota/4*3 && free >= r.Quota/10 {
			return since >= urgentPause && r.RoomToDefragment() == nil
		}
		return free >= max(want.MinFree, r.DBSize/3) && since >= routinePause && r.RoomToDefragment() == nil
	}, false, "defragmenting %s, much of whose database is unused")
	if decision == nil || decision.Verdict != Act {
		return nil // It can wait, and what it waits for is reported anyway.
	}
	return decision
}

func (s Seat) defragmenting() bool { return s.Report != nil && s.Report.Defragmenting }

// NextDefragmentation plans one pass over the members that are not done, for a person who has asked for it.
func NextDefragmentation(want Spec, seen Observation, done map[member.Name]bool, compact bool) Decision {
	s := &situation{View: NewView(seen), want: want, seen: seen}
	due := func(r *member.Report) bool { return !done[r.Name] }
	switch down, isDown := first(s.Seats, func(seat Seat) bool { return seat.Voter() && !seat.Healthy() && !seat.leaving() }); {
	case !s.Quorate() && !slices.ContainsFunc(s.Seats, Seat.leaving):
		return *stall(ReasonNoQuorum, "the cluster has no quorum")
	case s.Leader == nil:
		return *wait(ReasonMemberLeaving, "waiting to hear from the leader")
	case isDown:
		return *s.awaitHealth(down)
	}
	if decision := cmp.Or(s.checkAllOthersServe(Seat{}), s.defragment(due, compact, "defragmenting %s")); decision != nil {
		return *decision
	}
	return Decision{Verdict: Settled, Reason: ReasonSettled, Message: "every member is defragmented"}
}

// defragment takes one member at a time, and the leader last.
func (s *situation) defragment(due func(*member.Report) bool, compact bool, why string) *Decision {
	if seat, ok := first(s.Seats, Seat.defragmenting); ok {
		return awaitLeaving(seat)
	}
	seats := filter(s.Seats, func(seat Seat) bool { return seat.Healthy() && due(seat.Report) })
	if len(seats) == 0 {
		return nil
	}
	seat := slices.MinFunc(seats, func(a, b Seat) int { return preferring(!a.Report.Leads(), !b.Report.Leads()) })
	if blocked := s.checkRestart(seat); blocked != nil {
		return blocked
	}
	// With history still to be dropped, the size of the copy is not known until the agent has compacted.
	if err := seat.Report.RoomToDefragment(); err != nil && !compact {
		return stall(ReasonOutOfSpace, "%v", err)
	}
	return act(Defragment{Name: seat.Name, ID: seat.Peer.ID, Compact: compact}, ReasonDefragmenting, why+"%s", seat.Name, s.pauseWarning())
}
