package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Fit reports whether the home's disk has the cluster's data, of any epoch, in a state to recover from.
func (s Seat) Fit() bool {
	return s.Report != nil && s.Report.DataRevision > 0 && !s.Foreign && !s.Report.Fault.Damages()
}

// The errors for a recovery that is not needed, or not yet known to be.
var (
	ErrQuorate        = errors.New("the cluster has quorum, so there is nothing to recover; lost members are replaced without it, and `quorate restore` goes back to a backup")
	ErrHasLeader      = errors.New("the cluster has a leader, so writes still commit, however slowly, and a recovery would lose some. Find the member that is slow, and stop or replace it")
	ErrMayHaveQuorum  = errors.New("a member that does not answer still counts as ready, so the cluster may have quorum. If its node is lost, try again once its pod is no longer ready, which takes about a minute")
	ErrJustLostLeader = errors.New("waiting to see whether the members elect a leader")
	errNoAgent        = errors.New("no member's agent answers; start at least one, even on an empty disk")
)

// electionPatience is how long members must have had no leader before quorum counts as lost. A slow leader is
// lost and found again every few seconds.
const electionPatience = 5 * time.Second

// kinOf returns the seats whose disks hold data of this cluster, of an epoch that the record knows or not.
func (v View) kinOf(record *ClusterRecord) []Seat {
	return filter(v.Seats, func(seat Seat) bool {
		return seat.Report != nil && seat.Report.Token != "" && seat.Report.Epoch.FirstToken(seat.Report.Token) == record.Epoch.FirstToken(record.Token)
	})
}

func (s *situation) kin() []Seat { return s.kinOf(s.seen.Founding) }

// Staging returns the task that prepares a request, on the member that is to be the new epoch's first.
// The observation must be fresh.
func Staging(seen Observation, request member.Restore) (RunTask, error) {
	view, record := NewView(seen), seen.Founding
	if record == nil {
		return RunTask{}, errors.New("the cluster has not been founded; spec.restoreFrom gives a new one its data")
	} else if record.IsStandby() {
		return RunTask{}, errors.New("the cluster is a standby; `quorate promote` makes it serve, with --revision or --time at an earlier point")
	} else if len(view.Fenced()) > 0 { // The others may only be yet to read the fence.
		return RunTask{}, errors.New("a successor has taken this cluster's place, and a new epoch here would stop it, and lose its writes. " +
			"`quorate demote` makes this its standby. Only if it is gone, run `quorate backup unfence` first")
	}
	if err := view.checkQuorumLost(record); err != nil && request.Recover {
		return RunTask{}, err
	}
	kin := view.kinOf(record)
	// A disk that is marked holds no cluster's token, and is a home like any other.
	candidates := filter(view.Seats, func(seat Seat) bool { return seat.Report != nil && (!seat.Foreign || seat.Report.Token == "") })
	if len(candidates) == 0 {
		if candidates = kin; len(kin) == 0 {
			return RunTask{}, errNoAgent
		}
	}
	task := member.Task{Kind: member.TaskStage, Restore: request, Token: record.Token, Epoch: record.Epoch}
	for _, seat := range slices.Concat(candidates, kin) {
		task.Floor = max(task.Floor, seat.Report.DataRevision)
	}
	if request.Disk != "" || request.Recover && !slices.ContainsFunc(candidates, Seat.Fit) {
		if source, err := view.chooseSource(record, request.Disk); err != nil {
			return RunTask{}, err
		} else if source.Member != "" {
			task.Spare = source.Name
			return RunTask{source.Member, named(task)}, nil
		}
	}
	return RunTask{fittest(candidates, request).Name, named(task)}, nil
}

// fittest has the newest sound disk for a recovery, and otherwise is the one that the work would harm least.
func fittest(candidates []Seat, request member.Restore) Seat {
	return slices.MinFunc(candidates, func(a, b Seat) int {
		newest := 0
		if request.Recover && a.Fit() && b.Fit() {
			newest = cmp.Or(cmp.Compare(b.Report.DataRevision, a.Report.DataRevision), cmp.Compare(b.Report.Applied, a.Report.Applied))
		}
		return cmp.Or(
			preferring(request.Recover && a.Fit(), request.Recover && b.Fit()),
			preferring(request.Recover && !a.Outlived, request.Recover && !b.Outlived), newest,
			preferring(!a.Retiring && a.Damage == "", !b.Retiring && b.Damage == ""),
			preferring(!a.failing(), !b.failing()),
			preferring(!a.Report.Leads(), !b.Report.Leads()),
		)
	})
}

// checkQuorumLost does not go by health: a member whose reads time out is not healthy, and may well take writes.
func (v View) checkQuorumLost(record *ClusterRecord) error {
	running := filter(v.kinOf(record), func(seat Seat) bool { return seat.Report.Running && !seat.Outlived })
	switch {
	case v.Quorate() && v.Tally.Spare() >= 0: // A slow member stays healthy for some seconds after the others have gone.
		return ErrQuorate
	case v.Quorate() || slices.ContainsFunc(running, func(seat Seat) bool { return seat.Report.Leader != 0 }):
		return ErrHasLeader
	case slices.ContainsFunc(v.Seats, Seat.unobservedButReady):
		return ErrMayHaveQuorum
	case slices.ContainsFunc(running, func(seat Seat) bool { return seat.Report.LeaderFor < electionPatience }):
		return ErrJustLostLeader
	}
	return nil
}

// Source is a database on a member's disk.
type Source struct {
	Member member.Name
	member.SetAside
}

func (s Source) String() string {
	if s.Name == member.OwnData {
		return string(s.Member)
	}
	return string(s.Member) + "/" + s.Name
}

// Sources lists every database that the members have, whether or not it is sound, and whoever's it is.
func (v View) Sources() (sources []Source) {
	for _, seat := range filter(v.Seats, func(seat Seat) bool { return seat.Report != nil }) {
		own := member.SetAside{Name: member.OwnData, Revision: seat.Report.DataRevision, Token: seat.Report.Token}
		for _, data := range append([]member.SetAside{own}, seat.Report.SetAsides...) {
			if data.Revision > 0 && seat.has(member.Ancestry) {
				sources = append(sources, Source{seat.Name, data})
			}
		}
	}
	return sources
}

// SetAsides lists the old data that members keep.
func (v View) SetAsides() (kept []Source) {
	for _, seat := range filter(v.Seats, func(seat Seat) bool { return seat.Report != nil }) {
		for _, data := range seat.Report.SetAsides {
			kept = append(kept, Source{seat.Name, data})
		}
	}
	return kept
}

// chooseSource returns the database that a person has named or else, where no disk is sound, the newest of the
// present epoch. Revisions of different epochs say nothing of which is wanted. It is zero if there is none.
func (v View) chooseSource(record *ClusterRecord, named string) (best Source, _ error) {
	var names []string
	for _, source := range v.Sources() {
		if names = append(names, source.String()); source.String() == named {
			return source, nil
		} else if named == "" && source.Token == record.Token && source.Revision > best.Revision {
			best = source
		}
	}
	if named != "" {
		return Source{}, fmt.Errorf("no member has a database %q; they have: %s", named, cmp.Or(strings.Join(names, ", "), "none"))
	}
	return best, nil
}

// joinMargin is what a member needs besides its database: etcd fills two files of WAL in advance.
const joinMargin = 160 << 20

// RoomFor says which members could not join a new epoch with a database of that size. Their old data is kept,
// and so frees nothing. The first member has its copy already.
func (v View) RoomFor(size int64, first member.Name) error {
	short := filter(v.Seats, func(seat Seat) bool {
		return seat.Name != first && !seat.Retiring && seat.Report != nil && seat.Report.DiskFree > 0 && seat.Report.DiskFree < size+joinMargin
	})
	if len(short) == 0 {
		return nil
	}
	return fmt.Errorf("each member needs %s of free disk to join the new epoch, and there is less on %s, which would leave the cluster short of voters; "+
		"grow those disks, or delete what `quorate member set-aside` lists", member.Size(size+joinMargin), joinNames(short, seatName))
}
