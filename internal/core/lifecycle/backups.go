package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// elect returns the member that should write backups: one that has not stalled and is not slow, a follower if there is one, and
// whichever is at it already. Each agent asks this of its own view. Two that write at once do no harm.
func elect(reports []*member.Report) member.Name {
	candidates := slices.DeleteFunc(slices.Clone(reports), func(r *member.Report) bool { return !fit(r) })
	if len(candidates) == 0 {
		return ""
	}
	rank := func(r *member.Report) (rank int) {
		if r.Stalled || r.Shunned() {
			rank += 4
		}
		if r.Leads() {
			rank += 2
		}
		if r.Backup == nil {
			rank++
		}
		return rank
	}
	return slices.MinFunc(candidates, func(a, b *member.Report) int {
		if rank(a) != rank(b) {
			return rank(a) - rank(b)
		}
		return a.Name.Compare(b.Name)
	}).Name
}

// fit lets a writer keep its place through a stumble, such as an election, which must not end a long snapshot.
func fit(r *member.Report) bool {
	return r != nil && r.BacksUp && (r.Healthy() || r.Backup != nil && stumbling(r))
}

// stumbling reports whether the member's etcd runs, and is not healthy.
func stumbling(r *member.Report) bool {
	return r.State == member.Isolated || r.State == member.CatchingUp
}

// stumbleLimit is how long a member that is not healthy goes on writing backups.
const stumbleLimit = 5 * time.Second

// Followed lists the agents whose reports are to be Heard: soon after each change while there are backups,
// and otherwise every few seconds. It reports false while there is no point.
func (m *Member) Followed() (agents []member.Address, follow bool) {
	return addressesOf(m.stored.Members, func(peer member.Peer) bool { return peer.ID != m.stored.ID }), m.etcd != nil && m.stored.Members != nil
}

func (m *Member) heard(peers []*member.Report) {
	m.heedEpochs(peers)
	m.writing.besideOlder = slices.ContainsFunc(peers, func(r *member.Report) bool {
		return (r != nil || m.writing.besideOlder) && len(r.Lacks([]member.Capability{member.Ancestry})) > 0
	})
	if m.etcd != nil {
		m.etcd.peers = append([]*member.Report{}, peers...)
	}
}

const (
	// stallGrace is how late a writer may be, beyond the two intervals in which it notes a revision and stores it.
	stallGrace = 15 * time.Second
	// A writer that has stalled is ended, and for stallMemory any other member goes first. That outlasts the
	// store's timeout, so that the status has no good word meanwhile.
	restartPause = 2 * time.Second
	stallMemory  = 2 * time.Minute
)

// writing says since when the member has written backups, and when it last gave that up for lack of progress.
type writing struct {
	since, stalledAt time.Time
	// besideOlder is set from when a peer is seen to lack Ancestry until every one is seen to have it.
	besideOlder bool
}

func (m *Member) workersChanged(notes member.BackupNotes) {
	m.workers = notes
	for _, store := range notes.Stores() {
		m.endedBy(store.EndedBy)
	}
}

// watchWriter finds a worker or a store that hangs. One that fails says so itself, and another member would fare no
// better. Nor is a writer ended while either of two stores takes what it writes.
func (m *Member) watchWriter() {
	stores, w := m.workers.Stores(), &m.writing
	working := slices.ContainsFunc(stores, storing) && m.Current() && m.etcd.template.Backup != nil
	if w.since = since(w.since, working, m.now); !working {
		return
	}
	if !slices.ContainsFunc(stores, func(b *member.BackupReport) bool { return b.Problem.Reason == "" && !m.hangs(b, m.now) }) {
		m.warn("the backups have made no progress for %s, so another member may take them up", m.stallLimit())
		w.since, w.stalledAt = time.Time{}, m.now
	}
}

func storing(b *member.BackupReport) bool { return b.Problem.Reason == "" && b.Snapshot.Revision != 0 }

func (m *Member) stallLimit() time.Duration { return 2*m.etcd.template.Backup.Interval + stallGrace }

func (m *Member) hangs(b *member.BackupReport, now time.Time) bool {
	return b != nil && storing(b) && m.etcd != nil && m.etcd.template.Backup != nil &&
		age(m.writing.since, now) > m.stallLimit() && now.Sub(b.CurrentAt) > m.stallLimit()
}

// backupNotes says so of a store that hangs beside one that does not.
func (m *Member) backupNotes(now time.Time) member.BackupNotes {
	notes := m.workers
	for _, b := range []**member.BackupReport{&notes.Backup, &notes.SecondBackup} {
		if notes.SecondBackup != nil && m.hangs(*b, now) {
			*b = (*b).With(member.BackupProblem{Reason: member.BackupStalled, Message: fmt.Sprintf("the store has not been up to date for over %s", m.stallLimit())})
		}
	}
	return notes
}

func (m *Member) stalledLately(now time.Time) bool { return now.Sub(m.writing.stalledAt) < stallMemory }

// BackupDuty describes the cluster if this member is to write its backups now, and is otherwise nil.
func (m *Member) BackupDuty(now time.Time) *member.Task {
	if doing, _ := m.Doing(); doing == Demote || m.etcd == nil || m.etcd.template.Backup == nil || m.etcd.peers == nil || now.Sub(m.clocks.healthyAt) > stumbleLimit || now.Sub(m.writing.stalledAt) < restartPause {
		return nil
	}
	self := m.Report(now)
	if elect(append(keep(m.etcd.peers, func(r *member.Report) bool { return r.Token == self.Token }), self)) != self.Name {
		return nil
	}
	return &member.Task{Template: *m.etcd.template, Token: self.Token, Epoch: self.Epoch, BesideOlder: m.writing.besideOlder}
}

// FitFor reports whether a task may recover from the member's own database: it is sound, and of the task's
// epoch or an earlier one.
func (m *Member) FitFor(task member.Task) bool {
	grant := m.stored.Grant
	return grant != nil && m.stored.Damage == nil && (grant.Token == task.Token || task.Epoch.Ends(grant.Token, grant.Epoch)) && m.disk.HasWAL
}

// Leaderless is how long the member has had no leader.
func (m *Member) Leaderless(now time.Time) time.Duration {
	if m.leader() != 0 {
		return 0
	}
	return now.Sub(m.clocks.leaderSince)
}
