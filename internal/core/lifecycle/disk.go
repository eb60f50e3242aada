package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// diskWatch is the latest look at the disk.
type diskWatch struct {
	sight
	// doubts counts the looks in a row that have missed the WAL or the state.
	doubts int
	// grewAt is when data that is being put back last changed.
	grewAt time.Time
}

type sight Looked

// confirmed waits for a second look, so that nothing is written into a directory while it is being removed.
func (d diskWatch) confirmed() bool { return d.doubts >= 2 }

// wiped reports whether the WAL that was here is gone. A running etcd would go on voting from files that
// no longer exist.
func (m *Member) wiped() bool { return m.stored.Spent && !m.disk.HasWAL }

// looked keeps the stored state true.
func (m *Member) looked(look Looked) {
	if look.At.Before(m.disk.At) {
		return
	}
	if look.Returned != m.disk.Returned {
		m.disk.grewAt = m.now
	}
	if m.disk.sight = sight(look); m.wiped() || look.StateLost {
		m.disk.doubts++
	} else {
		m.disk.doubts = 0
	}
	switch s := &m.stored; {
	case m.wiped() || look.StateLost && !m.disk.confirmed():
	case s.Grant != nil && !s.Spent && look.HasWAL:
		m.store(func(s *Stored) { s.Spent = true })
	case look.StateLost && s.Damage == nil, look.Unsaved:
		m.store(func(*Stored) {})
	}
}

// putBackRest is how long data that is put back must have been left alone.
const putBackRest = 3 * time.Second

func (m *Member) putBack() bool {
	return m.stored.Former != nil && m.disk.Returned.Bytes > 0 && m.disk.At.Sub(m.disk.grewAt) >= putBackRest
}

// judgePutBack goes on with the data only where the cluster has no quorum without it. Nothing shows that it is
// not an older copy, so beside a healthy member it is set aside, and the member is replaced.
func (m *Member) judgePutBack(e *errand) {
	former, data := *m.stored.Former, m.disk.Returned
	switch {
	case data.ID == 0 || data.ID != former.ID || data.ClusterID != former.ClusterID:
		m.warn("what was put back is not the whole data of the member %s, and is set aside", former.ID)
	case slices.ContainsFunc(e.peers, (*member.Report).Healthy):
		m.note("the cluster does without the data that was put back, which is set aside")
	default:
		m.note("its data has been put back")
		former.Parked, former.Generation = m.stored.Parked, m.stored.Generation
		m.store(func(s *Stored) { *s = former })
		e.skipTo(Saving)
	}
}

// startAfresh begins a new life of a disk whose data has been set aside.
func (m *Member) startAfresh(e *errand, err error) error {
	if err != nil {
		return err
	}
	m.store(func(s *Stored) {
		if id := newID[member.DiskID](m); e.kind == Abandon || e.kind == Reclaim {
			*s = s.emptied(id)
		} else {
			*s = s.Afresh(id)
		}
	})
	m.seal, m.speed = seal{}, speed{}
	m.status, m.disk = Status{}, diskWatch{sight: sight{At: m.now, Free: m.disk.Free}}
	m.forgetTrouble()
	return nil
}

// Afresh is the state of the same disk, emptied. It keeps what is about the machine, and not the data.
func (s Stored) Afresh(disk member.DiskID) Stored {
	return Stored{Format: Format, Disk: disk, Generation: s.Generation, Parked: s.Parked}
}

// emptied is Afresh for a disk whose data has vanished, and may be put back.
func (s Stored) emptied(disk member.DiskID) Stored {
	next := s.Afresh(disk)
	if next.Former = s.Former; s.Spent {
		next.Former = &s
	}
	return next
}

// Recall decides what a starting agent makes of its disk, given what it has read there or why it could not.
// If afresh is set, whatever etcd has left must be set aside, and the result stored.
func Recall(read Stored, unreadable error, hasWAL bool, fresh member.DiskID) (_ Stored, afresh bool) {
	if unreadable == nil && read.Grant == nil && read.Damage == nil && read.Former == nil && hasWAL {
		unreadable = errors.New("it holds no grant")
	}
	switch {
	case unreadable == nil && (hasWAL || !read.Spent):
		return read, false
	case !hasWAL:
		return read.emptied(fresh), true
	}
	// Whose data this is cannot be told, so it is kept and never started.
	damage := &Damage{Fault: member.Corrupt, Detail: fmt.Sprintf("the disk holds etcd data, but state.json is of no use: %v", unreadable)}
	return Stored{Format: Format, Disk: fresh, Damage: damage}, false
}
